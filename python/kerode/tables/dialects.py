"""Solvers' own layouts, each rewritten as a plain table.

A line that is no part of the table becomes blank, so that rows keep their numbers.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

from kerode.tables import TableError

Lines = Iterator[str]

_SPICE_SCALES = {"t": 12, "g": 9, "meg": 6, "k": 3, "": 0, "m": -3, "u": -6, "µ": -6}
_SPICE_SCALES |= {"μ": -6, "n": -9, "p": -12, "f": -15}


def as_plain_table(lines: Lines) -> Lines:
    head = [*islice(lines, 200)]
    whole = chain(head, lines)
    for sign, rewrite in _DIALECTS:
        if any(re.match(sign, line) for line in head):
            return rewrite(whole)
    return whole


def _tecplot(lines: Lines) -> Lines:
    """Also SU2's history. Names, and a point's values, may go on over several lines."""
    names, values, is_named = list[str](), list[str](), False
    for line in lines:
        if re.search(r"(?i)\b(F|DATAPACKING|ZONETYPE) *= *(BLOCK|FE)", line):
            raise TableError("only ordered Tecplot zones in POINT format are tables.")
        words = re.findall(
            r'"[^"]*"|[^\s,\\]+', re.sub(r"(?i)^\s*VARIABLES\s*=", "", line)
        )
        is_record = re.match(r"(?i)\s*(#|ZONE\b|\w*AUXDATA\b|\w+\s*=)", line)
        if re.match(r"(?i)\s*VARIABLES\s*=", line):
            names, is_named = words, False
        elif not is_named and not is_record and re.match(r'\s*+,?\s*+["A-Za-z]', line):
            names += words
        else:
            if names and not is_named:
                is_named = True
                yield " ".join(names) + "\n"
            values += [] if is_record else words
            is_whole = len(values) >= len(names)
            yield " ".join(values * is_whole) + "\n"
            values = [] if is_whole else values
            continue
        if not re.match(r"(?i)\s*VARIABLES\s*=", line):
            yield "\n"
    yield " ".join(values) + "\n"


def _abaqus(lines: Lines) -> Lines:
    """A field report: two lines of names in fixed widths, a rule, and then extremes."""
    header, is_inside = "", False
    for above, line in pairwise(chain([""], lines, [""])):
        if re.match(r"(.*\s)?@Loc \d+\s*$", line):
            if (names := _abaqus_names(above, line)) != (header or names):
                raise TableError("it has reports of different columns. Keep one.")
            yield "\n" if header else names
            header, is_inside = names, True
        elif above:
            is_inside &= not re.match(r"\s*(Minimum|Maximum|Total|Field Output)", above)
            is_run = is_inside and re.match(r"\s*\d", above)
            yield "\t".join(above.split() if is_run else []) + "\n"


def _abaqus_names(upper: str, lower: str) -> str:
    """Both lines are flush right in their columns, as "Node" over "Label"."""
    parts: dict[int, list[str]] = {}
    for line in upper, lower:
        for cell in re.finditer(r"@Loc \d+|\S+(?: (?!@)\S+)*", line):
            parts.setdefault(cell.end(), []).append(cell[0])
    columns = [parts[end] for end in sorted(parts)]
    short = [" ".join(p for p in each if not p.startswith("@Loc")) for each in columns]
    pairs = zip(short, columns, strict=True)
    return "\t".join(s if short.count(s) == 1 else " ".join(c) for s, c in pairs) + "\n"


def _openfoam_forces(lines: Lines) -> Lines:
    """forces(pressure viscous) heads ((x y z) (x y z)), which is six columns."""

    def names(group: re.Match[str]) -> str:
        kinds = re.findall(r"\w+", group[2])
        return " ".join(f"{group[1]}_{kind}_{axis}" for kind in kinds for axis in "xyz")

    for line in lines:
        if re.match(r"#\s*Time\b", line):
            yield (
                " ".join(re.sub(r"(\w+)\(([\w ,]+)\)", names, line[1:]).split()) + "\n"
            )
        else:
            yield "\n" if line.startswith("#") else re.sub(r"[(),]", " ", line)


def _ltspice_steps(lines: Lines) -> Lines:
    """Each stepped parameter becomes a column. A line above each block gives them."""
    header, names, values = next(lines), list[str](), list[str]()
    for line in lines:
        if not line.startswith("Step Information:"):
            yield "\t".join([*values, line]) if names and line.strip() else "\n"
            continue
        step = dict(re.findall(r"(\S+)=(\S+)", line))
        if not step or [*step] != (names or [*step]):
            raise TableError(
                f"{line.strip()[:60]!r} lacks the first step's parameters."
            )
        if not names:
            yield "\t".join([*step, header])
        names, values = [*step], [*map(_spice_number, step.values())]
        yield "\n"


def _spice_number(text: str) -> str:
    """In SPICE, M is milli in either case, and letters after the scale are a unit."""
    found = re.fullmatch(
        r"(?i)([-+]?[\d.]+)(?:e([-+]?\d+))?(meg|[tgkmuµμnpf]?)\D*", text
    )
    if not found:
        return text
    return f"{found[1]}e{int(found[2] or 0) + _SPICE_SCALES[found[3].lower()]}"


_DIALECTS: list[tuple[str, Callable[[Lines], Lines]]] = [
    (r"(?i)\s*+VARIABLES\s*=", _tecplot),
    (r"(.{0,2000}\s)?@Loc \d+\s*$", _abaqus),
    (r"#\s*+Time\s+forces\(", _openfoam_forces),
    (r"Step Information:", _ltspice_steps),
]
