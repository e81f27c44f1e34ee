"""The constants of the search for classes and regimes. Prices are in nats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RegimePolicy:
    search_rows: int = 400  # Length scales and labels are sought on this many rows.
    most_gate_rows: int = 1500  # Of those near a boundary, the most that place it.
    evaluations: int = 15  # Of the evidence, in one optimisation.
    price: float = 1.5  # Of a parameter, such as an angle or a level of noise.
    hopeless: float = 20.0  # A start this far behind the best is not pursued.
    usual_regimes: int = 4
    most_regimes: int = 8  # Twice as many if each is a constant.
    least_share: float = 0.25  # Of the roughness, that a first guess must explain.
    settling_rounds: int = 12
    # A jump is at least this many times the sides' own errors beside it.
    sharpness: float = 12.0
    beyond_doubt: float = 200.0  # Below this it may be a front, and one warp is tried,
    warp_lead: float = 3.0  # which wins if it expects this many times less error.
    first_sharpness: float = 3.0  # Of a first guess, to be worth settling.
    blunt_splits: int = 1  # In a row, before the search gives up.
    most_doubt: float = 0.16  # The share of the inputs' box that may be misjudged,
    most_overlap: float = (
        0.1  # and the same if the regimes overlap, or are many, as a rounded slope is.
    )
    reach: float = 1.0  # How many times the range of y a side may go beyond it.


POLICY = RegimePolicy()
