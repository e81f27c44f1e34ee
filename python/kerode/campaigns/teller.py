"""From runs that the user tells to the journal, each of them once."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from kerode.campaigns.store.edits import paired
from kerode.campaigns.store.journal import Event, State, new_id
from kerode.campaigns.store.store import Store


class Teller:
    def __init__(self, store: Store) -> None:
        # A script that is run again tells its old table again.
        ended = store.book.having(State.ENDED)
        self._store, self._known = store, Counter(_signature(vars(r)) for r in ended)

    def add(self, outputs: list[str], records: list[dict[str, Any]]) -> int:
        """Gives how many of them the campaign had already."""
        store, new = self._store, []
        for record in records:
            if self._known[signature := _signature(record)] > 0:
                self._known[signature] -= 1
            else:
                new.append(record)
        pairs = paired(
            store.space, [each["inputs"] for each in new], store.book.pending
        )
        events: list[Event] = [{"outputs": outputs}] * (outputs != store.schema.outputs)
        for i, record in enumerate(new):
            id = pairs[i].id if i in pairs else new_id()
            if record["arrays"]:
                store.keep_arrays(id, record["arrays"])
            ended = {"id": id, "state": State.ENDED, "kind": ""}
            events.append(record | ended | {"arrays": [*record["arrays"]]})
        try:
            store.add(*events)
        except (OSError, ValueError) as error:
            self._known.update(map(_signature, records))  # Users tell them again.
            error.add_note(
                "The campaign keeps these runs, and saves them on its next call."
            )
            raise
        return len(records) - len(new)


def _signature(run: Mapping[str, Any]) -> tuple[str, ...]:
    """A run's inputs and numbers, to the digits that a spreadsheet keeps."""
    numbers = {name: x for name, x in run["values"].items() if isinstance(x, float)}
    cells = sorted((run["inputs"] | numbers).items())
    return tuple(f"{n}={x}" if isinstance(x, str) else f"{n}={x:.9g}" for n, x in cells)
