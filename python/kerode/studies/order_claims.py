"""What the thesis reads from Figures 3.14, 3.15 and 3.19, set against our errors.

Its text gives no N. So each claim is judged on all our sizes, and again on every
shorter range of them.
"""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from kerode.plots import fitted_order
from kerode.studies.base import Claim, listing, no_fold, unless_open

_PROPOSED = ["control", "rgd", "rdn"]


class _Range(NamedTuple):
    """Each method's geometric mean error and fitted order, on some of the sizes."""

    errors: pd.Series
    orders: pd.Series


class _Reading(NamedTuple):
    statement: str
    dimensions: tuple[int, ...]
    test: Callable[..., object]  # Of a range for each dimension.
    measurement: str
    is_order: bool = False  # An order on other N than the thesis's refutes nothing.


def judge(table: pd.DataFrame) -> list[Claim]:
    claims = []
    for source, head, readings in [
        ("Fig. 3.14", "V¹", _linear),
        ("Fig. 3.15", "V²", _rich),
        ("Fig. 3.19", "degree 10", _bell),
    ]:
        runs = table[table["head"] == head].groupby("d")
        ranges = {d: list(_ranges(rows)) for d, rows in runs}
        for each in readings(ranges[1], ranges[2]):
            choices = product(*(ranges[d] for d in each.dimensions))
            holds = [bool(each.test(*choice)) for choice in choices]
            measured = f"{each.measurement}; {sum(holds)} of {len(holds)} ranges agree"
            verdict = unless_open(holds[0], [*holds, each.is_order])
            claims.append(Claim(source, each.statement, measured, verdict))
    return [
        *claims,
        no_fold("Figs. 3.14, 3.15, 3.19", table.least_determinant.dropna()),
    ]


def _ranges(rows: pd.DataFrame) -> Iterator[_Range]:
    """Every run of two or more consecutive sizes, the longest first."""
    errors = rows.pivot(index="n", columns="method", values="test_error")
    for ends in sorted(combinations(errors.index, 2), key=lambda n: n[0] / n[1]):
        part = errors.loc[ends[0] : ends[1]]
        orders = part.apply(lambda column: fitted_order(column.index, column))
        yield _Range(np.exp(np.log(part).mean()), orders)


def _linear(ones: list[_Range], twos: list[_Range]) -> Iterator[_Reading]:
    one, two = ones[0], twos[0]
    yield _Reading(
        "With V¹ in 1-D, the control problem is the best of the three.",
        (1,),
        lambda a: a.errors[_PROPOSED].idxmin() == "control",
        listing(one.errors[_PROPOSED]),
    )
    yield _Reading(
        "Its error falls with order −3.59.",
        (1,),
        lambda a: abs(a.orders.control + 3.59) < 0.5,
        f"{one.orders.control:.2f}, and {min(a.orders.control for a in ones):.2f} "
        "on the steepest range",
        is_order=True,
    )
    yield _Reading(
        "In 2-D, RDN is the best.",
        (2,),
        lambda b: b.errors[_PROPOSED].idxmin() == "rdn",
        listing(two.errors[_PROPOSED]),
    )
    yield _Reading(
        "RDN's order improves from 1-D to 2-D.",
        (1, 2),
        lambda a, b: b.orders.rdn < a.orders.rdn,
        f"{one.orders.rdn:.2f}, then {two.orders.rdn:.2f}",
        is_order=True,
    )

    def lag(sizes: _Range) -> float:
        return float(sizes.errors.rgd / sizes.errors.control)

    yield _Reading(
        "RGD is far behind the control problem in 1-D, but level with it in 2-D.",
        (1, 2),
        lambda a, b: lag(a) > 2 > lag(b),
        f"{lag(one):.1f} times its error, then {lag(two):.1f} times",
    )
    yield _Reading(
        "All three beat kernel ridge, except RDN in 1-D.",
        (1, 2),
        lambda a, b: (
            a.errors[["control", "rgd"]].max() < a.errors.ridge
            and b.errors[_PROPOSED].max() < b.errors.ridge
        ),
        f"ridge {one.errors.ridge:.1e} in 1-D, and {two.errors.ridge:.1e} in 2-D",
    )


def _rich(ones: list[_Range], twos: list[_Range]) -> Iterator[_Reading]:
    one, two, rivals = ones[0], twos[0], ["ridge", "rgd", "rdn"]
    yield _Reading(
        "With V² in 1-D, RGD has order −7.58, far steeper than the other two.",
        (1,),
        lambda a: (
            abs(a.orders.rgd + 7.58) < 0.5 and a.orders[_PROPOSED].idxmin() == "rgd"
        ),
        listing(one.orders[_PROPOSED], ".2f"),
        is_order=True,
    )
    yield _Reading(
        "Warping improves tenfold or more on plain polynomial regression.",
        (1,),
        lambda a: 10 * a.errors[_PROPOSED].max() < a.errors.polynomial,
        listing(one.errors[["polynomial", *_PROPOSED]]),
    )
    yield _Reading(
        "RDN beats the control problem in 1-D.",
        (1,),
        lambda a: a.errors.rdn < a.errors.control,
        f"{one.errors.rdn / one.errors.control:.2f} times its error",
    )
    yield _Reading(
        "In 2-D, RDN is the best, but its order is worse than in 1-D.",
        (1, 2),
        lambda a, b: b.errors[rivals].idxmin() == "rdn" and b.orders.rdn > a.orders.rdn,
        f"{listing(two.errors[rivals])}; order {one.orders.rdn:.2f}, "
        f"then {two.orders.rdn:.2f}",
        is_order=True,
    )


def _bell(ones: list[_Range], twos: list[_Range]) -> Iterator[_Reading]:
    one, two, rivals = ones[0], twos[0], ["ridge", "rgd", "rdn"]
    yield _Reading(
        "On the bell in 1-D, RGD's order is like kernel ridge's; RDN's is steeper.",
        (1,),
        lambda a: (
            abs(a.orders.rgd - a.orders.ridge) < 0.5
            and a.orders[rivals].idxmin() == "rdn"
        ),
        listing(one.orders[rivals], ".2f"),
        is_order=True,
    )
    yield _Reading(
        "In 2-D, kernel ridge is more accurate than RGD.",
        (2,),
        lambda b: b.errors.ridge < b.errors.rgd,
        listing(two.errors[rivals]),
    )
    yield _Reading(
        "In 2-D, RGD's order improves and matches RDN's, which worsens.",
        (1, 2),
        lambda a, b: (
            b.orders.rgd < a.orders.rgd
            and b.orders.rdn > a.orders.rdn
            and abs(b.orders.rgd - b.orders.rdn) < 0.5
        ),
        listing(two.orders[rivals], ".2f"),
        is_order=True,
    )
