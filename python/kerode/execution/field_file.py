"""The curve or field that a program writes into its run's folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from kerode.data.names import COORDINATES, FILE, mean_name
from kerode.execution.deck import within_a_run
from kerode.execution.printed import Unreadable
from kerode.tables import TableOptions
from kerode.tables.meshes import require_reader
from kerode.tables.snapshots import read_snapshot


class FieldFile(NamedTuple):
    place: Path
    name: str
    axes: list[str]

    @classmethod
    def of(cls, given: Sequence[Any]) -> Self:
        if isinstance(given, str) or len(given) < 2:
            raise ValueError(
                "field must be a file and the field's name in it, such as "
                f"('out.vtu', 'T'); got {given!r}."
            )
        require_reader(place := within_a_run("The field's file", given[0]))
        return cls(place, str(given[1]), [*map(str, given[2:])])

    @property
    def output(self) -> str:
        return mean_name(self.name)

    def read(self, folder: Path) -> dict[str, Any]:
        """With the file's path from a campaign's table, for ``kerode fit --files``."""
        path = folder / self.place
        try:
            found = read_snapshot(path, self.name, self.axes, TableOptions(), _quietly)
        except (ValueError, OSError) as error:
            raise Unreadable(str(error).replace(f"{folder}/", "")) from None
        known = found.values[~np.isnan(found.values)]
        return {
            self.output: known.mean() if known.size else np.nan,
            self.name: found.values,
            COORDINATES: found.points,
            FILE: str(path.relative_to(folder.parents[1])),
        }


def _quietly(_: str) -> None:
    """Each run's file would give the same notes."""
