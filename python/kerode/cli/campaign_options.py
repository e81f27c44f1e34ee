"""The arguments that suggest and explore share."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from kerode.campaigns.choosing.goals import Goal


def _goal(*names: str, help: str, **settings: Any) -> Any:
    panel = "The goal; by default, accuracy everywhere"
    return Option(*names, help=help, rich_help_panel=panel, **settings)


Bounds = Annotated[
    list[str] | None,
    Option(
        "--input",
        metavar="NAME=LOW:HIGH",
        help="An input's bounds. Add :log or :int, or list its levels as a,b,c.",
    ),
]
Threshold = Annotated[
    float | None, _goal(metavar="LEVEL", help="Find where the first target crosses it.")
]
Minimize = Annotated[bool, _goal("--minimize", help="Find the first target's minimum.")]
Constraints = Annotated[
    list[str] | None,
    _goal(
        "--constraint",
        metavar="NAME=LOW:HIGH",
        help="Limits on another output, for --minimize. One end may be empty.",
    ),
]


def parsed_bounds(texts: list[str] | None) -> dict[str, Any]:
    from kerode.data.grammar import from_texts

    return from_texts("--input", texts)


def parsed_constraints(
    texts: list[str] | None, flag: str = "--constraint"
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in texts or []:
        name, _, ends = (part.strip() for part in text.rpartition("="))
        if name in found:
            raise ValueError(f"{flag} names {name!r} twice.")
        try:
            low, high = (float(end) if end else None for end in ends.split(":"))
        except ValueError:
            name = ""
        if not name:
            raise ValueError(
                f"{flag} must look like lift=0.5: or mass=:80; got {text!r}."
            )
        found[name] = low, high
    return found


def parsed_fidelities(texts: list[str] | None) -> dict[Any, float] | None:
    found: dict[Any, float] = {}
    for text in texts or []:
        level, _, cost = text.partition("=")
        try:
            found[int(level) if level.isdecimal() else level] = float(cost)
        except ValueError:
            raise ValueError(
                f"--fidelity must look like coarse=1 or 2=20; got {text!r}."
            ) from None
    return found or None


def new_goal(
    targets: list[str], threshold: float | None, minimize: bool, limits: dict[str, Any]
) -> "Goal":
    from kerode import goals

    if minimize and threshold is not None:
        raise ValueError("Pass --threshold or --minimize, not both.")
    if limits and not minimize:
        raise ValueError("--constraint goes with --minimize.")
    first = targets[0] if targets else None
    if minimize:
        return goals.Minimize(first, limits)
    return goals.Accuracy() if threshold is None else goals.Threshold(threshold, first)
