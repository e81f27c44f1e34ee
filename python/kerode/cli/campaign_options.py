"""The arguments that suggest and explore share."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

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
Maximize = Annotated[bool, _goal("--maximize", help="Find the first target's maximum.")]
Pareto = Annotated[
    list[str] | None,
    _goal(metavar="min:A,max:B", help="Find the trade-off among two to four outputs."),
]
Rules = Annotated[
    list[str] | None,
    Option("--allow", metavar="RULE", help="No run breaks it, as in 'a + 2*b <= 1'."),
]
Constraints = Annotated[
    list[str] | None,
    _goal(
        "--constraint",
        metavar="NAME=LOW:HIGH",
        help="Limits on an output, beside an objective. One end may be empty.",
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


def objectives(context: Context) -> dict[str, list[str]]:
    """Those of --pareto, by "min" and "max"."""
    found: dict[str, list[str]] = {"min": [], "max": []}
    for text in (
        part for own in context.params["pareto"] or () for part in own.split(",")
    ):
        sense, _, name = text.strip().partition(":")
        if sense not in found or not name:
            raise ValueError(
                f"--pareto must look like min:power,max:speed; got {text!r}."
            )
        found[sense].append(name)
    return found


def target_names(context: Context) -> list[str]:
    """Those of ``--target``, where there is no table to match them with."""
    given = context.params["target"] or ()
    return [name.strip() for names in given for name in names.split(",")]


def named_outputs(context: Context) -> list[str]:
    """Those that the goal's options name."""
    least, most = objectives(context).values()
    return [*least, *most, *parsed_constraints(context.params["constraints"])]


def new_goal(context: Context, outputs: list[str]) -> "Goal":
    from kerode import goals
    from kerode.data.names import matched

    def spelled(name: str) -> str:
        return matched(name, outputs) or name

    given, first = context.params, outputs[0] if outputs else None
    limits = {
        spelled(n): e for n, e in parsed_constraints(given["constraints"]).items()
    }
    asked = [name for name in ("minimize", "maximize", "pareto") if given[name]]
    if len(asked) + (given["threshold"] is not None) > 1:
        raise ValueError(
            "Pass only one of --threshold, --minimize, --maximize and --pareto."
        )
    if limits and not asked:
        raise ValueError("--constraint goes with --minimize, --maximize or --pareto.")
    if given["pareto"]:
        least, most = ([*map(spelled, own)] for own in objectives(context).values())
        return goals.Pareto(least, most, limits)
    if asked:
        return (goals.Minimize if given["minimize"] else goals.Maximize)(first, limits)
    level = given["threshold"]
    return goals.Accuracy() if level is None else goals.Threshold(level, first)
