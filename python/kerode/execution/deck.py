"""What a run's folder is given: its command, filled-in templates, and copies."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Source = str | os.PathLike[str]
Files = Mapping[Source, Source] | Iterable[Source] | Source
# A script finds its modules beside itself, so it stays where it is.
_SCRIPTS = {
    ".py",
    ".sh",
    ".bash",
    ".jl",
    ".m",
    ".r",
    ".pl",
    ".rb",
    ".js",
    ".tcl",
    ".jar",
}


class Deck:
    def __init__(
        self,
        command: Sequence[Source],
        templates: Files,
        copy: Files,
        results: list[Path],
    ) -> None:
        if isinstance(command, str) or not command:
            raise ValueError(
                "command must be a list of words, such as ['ngspice', '-b', "
                f"'amp.cir']; got {command!r}."
            )
        self._home, self._results = Path.cwd(), results
        self._command = [str(part) for part in command]
        self._copies = _placed("copy", copy)
        self._templates = _placed("template", templates)
        # Any bytes survive this decoding, whatever a deck's own encoding.
        self._texts = {
            place: source.read_bytes().decode("utf-8", "surrogateescape")
            for place, source in self._templates.items()
        }
        if Path(program := self._command[0]) not in self._templates:
            if not (found := shutil.which(program)):
                raise ValueError(
                    f"Cannot run {program!r}. Check its path and that it is "
                    "executable. There is no shell, so each argument is a word of its "
                    "own."
                )
            self._command[0] = os.path.abspath(found)

    def check(self, inputs: list[str], notify: Callable[[str], None]) -> None:
        """A slip may not stop the program: awk and atof read {mahc} as 0."""
        line = " ".join(self._command[1:])
        whole = "\n".join([line, *self._texts.values()])
        for mark in re.finditer(
            r"(?<!\$)\{([^\W\d]\w*+)(:[^{}\s]*[\da-z%]|![rsa])\}", whole
        ):
            if mark[1] in inputs and mark[0][1:-1] not in inputs:
                raise ValueError(
                    f"{mark[0]} would give the program another value than the table "
                    f"holds. Write {{{mark[1]}}}."
                )
        unused = [name for name in inputs if f"{{{name}}}" not in whole]
        if unused == inputs and not self._texts:
            notify("No argument has a {name}, so the program must read inputs.json.")
        elif unused:
            raise ValueError(f"No argument or template has {{{unused[0]}}}. Add it.")
        for name in {*re.findall(r"(?<!\$)\{([^\W\d]\w*+)\}", line)} - {*inputs}:
            notify(f"{{{name}}} is not an input, and is passed on as it is.")
        for part in map(Path, self._command[1:]):
            is_lost = part.name and not part.is_absolute() and not self._gives(part)
            if is_lost and os.path.isdir(self._home / part):
                notify(
                    f"Runs start in folders of their own, so {part} will not be the "
                    "folder here. Copy it in, or give its absolute path."
                )

    def fill(self, folder: Path, inputs: dict[str, Any]) -> list[str]:
        """Write the run's files, and give its command."""
        marks = re.compile("|".join(re.escape(f"{{{name}}}") for name in inputs))

        def filled(text: str) -> str:
            return marks.sub(lambda mark: str(inputs[mark[0][1:-1]]), text)

        for place, source in self._copies.items():
            _copy(source, folder / place)
        command = self._command[:1]
        for argument in self._command[1:]:
            option = "".join(re.findall(r"^-[\w.-]+=", argument))
            text = filled(written := argument.removeprefix(option))
            is_value = marks.fullmatch(written)
            command.append(option + (text if is_value else self._found(text, folder)))
        for result in self._results:  # One that was copied in is an earlier run's.
            (folder / result).unlink(missing_ok=True)
        for place, text in self._texts.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).write_bytes(
                filled(text).encode("utf-8", "surrogateescape")
            )
            (folder / place).chmod(self._templates[place].stat().st_mode | 0o200)
        if not (folder / "inputs.json").exists():
            (folder / "inputs.json").write_text(json.dumps(inputs) + "\n")
        return command

    def _gives(self, path: Path) -> bool:
        places = {*self._copies, *self._templates}
        return not places.isdisjoint([path, *path.parents])

    def _found(self, text: str, folder: Path) -> str:
        """A file that is here is copied, since the program may write to it."""
        path, source = Path(text), self._home / text
        if path.is_absolute() or self._gives(path) or not os.path.isfile(source):
            return text
        with source.open("rb") as file:
            is_script = path.suffix.lower() in _SCRIPTS or file.read(2) == b"#!"
        if is_script and path not in self._results:
            return os.path.abspath(source)
        place = Path(*("_" if part == ".." else part for part in path.parts))
        _copy(source, folder / place)
        return text if place == path else str(place)


def within_a_run(what: str, place: Source) -> Path:
    path = Path(place)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{what} must lie within a run's folder, got {place}.")
    return path


def _placed(what: str, files: Files) -> dict[Path, Path]:
    """By its place in a run's folder, each source. Text may be SOURCE:PLACE."""
    if isinstance(files, Mapping):
        pairs = [(str(source), str(place)) for source, place in files.items()]
    else:
        texts = map(str, [files] if isinstance(files, str | os.PathLike) else files)
        pairs = [(t, "") if os.path.exists(t) else t.partition(":")[::2] for t in texts]
    found = {}
    for source, place in pairs:
        if not os.path.exists(source):
            raise ValueError(f"The {what} {source} does not exist.")
        is_below = not Path(source).is_absolute() and ".." not in Path(source).parts
        place = place or (source if is_below else Path(source).resolve().name)
        found[within_a_run(f"The place of a {what}", place)] = Path(source).resolve()
    return found


def _copy(source: Path, target: Path) -> None:
    """Links are followed, or a run could write through one."""

    def runs(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name) in target.parents]

    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=runs, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)
