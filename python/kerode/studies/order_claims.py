"""What the thesis reads from Figures 3.14, 3.15 and 3.19, set against our errors."""

from typing import Any

import numpy as np
import pandas as pd

from kerode.plots import fitted_order
from kerode.studies.base import Claim, listing, no_fold

_PROPOSED = ["control", "rgd", "rdn"]


def judge(table: pd.DataFrame) -> list[Claim]:
    runs = table.groupby(["head", "d", "method"])[["n", "test_error"]]
    errors = runs.apply(lambda rows: np.exp(np.log(rows.test_error).mean()))
    orders = runs.apply(lambda rows: fitted_order(rows.n, rows.test_error))
    first = runs.get_group(("V¹", 1, "control")).query("n <= 20")
    early_order = fitted_order(first.n, first.test_error)
    return [
        *_linear(errors["V¹"], orders["V¹"], early_order),
        *_rich(errors["V²"], orders["V²"]),
        *_bell(errors["degree 10"], orders["degree 10"]),
        no_fold("Figs. 3.14, 3.15, 3.19", table.least_determinant.dropna()),
    ]


def _claims(source: str, *rows: tuple[str, str, Any]) -> list[Claim]:
    return [Claim(source, *row) for row in rows]


def _linear(errors: Any, orders: Any, early_order: float) -> list[Claim]:
    one, two = errors[1][_PROPOSED], errors[2][_PROPOSED]
    return _claims(
        "Fig. 3.14",
        (
            "With V¹ in 1-D, the control problem is the best of the three.",
            listing(one),
            one.idxmin() == "control",
        ),
        (
            "Its error falls with order −3.59.",
            f"{orders[1, 'control']:.2f}; {early_order:.2f} up to N = 20",
            abs(orders[1, "control"] + 3.59) < 0.5,
        ),
        ("In 2-D, RDN is the best.", listing(two), two.idxmin() == "rdn"),
        (
            "RDN's order improves from 1-D to 2-D.",
            f"{orders[1, 'rdn']:.2f}, then {orders[2, 'rdn']:.2f}",
            orders[2, "rdn"] < orders[1, "rdn"],
        ),
        (
            "RGD is far behind the control problem in 1-D, but level with it in 2-D.",
            f"{one.rgd / one.control:.1f} times its error, then "
            f"{two.rgd / two.control:.1f} times",
            one.rgd > 2 * one.control and two.rgd < 2 * two.control,
        ),
        (
            "All three beat kernel ridge, except RDN in 1-D.",
            f"error over ridge's in 1-D: {listing(one / errors[1, 'ridge'], '.2f')}; "
            f"in 2-D: {listing(two / errors[2, 'ridge'], '.2f')}",
            one.drop("rdn").max() < errors[1, "ridge"]
            and two.max() < errors[2, "ridge"],
        ),
    )


def _rich(errors: Any, orders: Any) -> list[Claim]:
    one, two = errors[1][_PROPOSED], errors[2][["ridge", "rgd", "rdn"]]
    return _claims(
        "Fig. 3.15",
        (
            "With V² in 1-D, RGD has order −7.58, far steeper than the other two.",
            listing(orders[1][_PROPOSED], ".2f"),
            abs(orders[1, "rgd"] + 7.58) < 0.5
            and orders[1][_PROPOSED].idxmin() == "rgd",
        ),
        (
            "Warping improves tenfold or more on plain polynomial regression.",
            listing(errors[1][["polynomial", *_PROPOSED]]),
            10 * one.max() < errors[1, "polynomial"],
        ),
        ("RDN beats the control problem in 1-D.", listing(one), one.rdn < one.control),
        (
            "In 2-D, RDN is the best, but its order is worse than in 1-D.",
            f"{listing(two)}; order {orders[1, 'rdn']:.2f}, "
            f"then {orders[2, 'rdn']:.2f}",
            two.idxmin() == "rdn" and orders[2, "rdn"] > orders[1, "rdn"],
        ),
    )


def _bell(errors: Any, orders: Any) -> list[Claim]:
    names = ["ridge", "rgd", "rdn"]
    one, two = orders[1][names], orders[2][names]
    return _claims(
        "Fig. 3.19",
        (
            "On the bell in 1-D, RGD's order is like kernel ridge's; RDN's is steeper.",
            listing(one, ".2f"),
            abs(one.rgd - one.ridge) < 0.5 and one.idxmin() == "rdn",
        ),
        (
            "In 2-D, kernel ridge is more accurate than RGD.",
            listing(errors[2][names]),
            errors[2, "ridge"] < errors[2, "rgd"],
        ),
        (
            "In 2-D, RGD's order improves and matches RDN's, which worsens.",
            listing(two, ".2f"),
            two.rgd < one.rgd and two.rdn > one.rdn and abs(two.rgd - two.rdn) < 0.5,
        ),
    )
