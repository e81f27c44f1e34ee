"""A campaign's inputs and results, from a table's cells."""

import pandas as pd

from kerode.campaigns.names import slope_names
from kerode.campaigns.space import Space
from kerode.tables import Rows, TableError
from kerode.tables.reader import Table


def read_inputs(table: Table, rows: Rows, space: Space) -> pd.DataFrame:
    """Indexed by row number."""
    frame = pd.DataFrame(index=[*rows])
    numbers = [name for name in space.names if name not in space.categories]
    frame[numbers] = table.read(rows, [*map(table.find, numbers)])
    for name in space.categories:
        frame[name] = [cells[table.find(name)] for cells in rows.values()]
    try:
        return space.checked(frame, "the table")
    except ValueError as error:
        raise TableError(str(error)) from None


def read_results(
    table: Table, rows: Rows, space: Space, outputs: list[str]
) -> pd.DataFrame:
    """The outputs, and any columns of their gradients. What is missing is NaN."""
    slopes = slope_names(outputs, space.inputs.names)
    names = outputs + [name for name in slopes if name in table.columns]
    values = table.read(rows, [*map(table.find, names)], gaps=True)
    return pd.DataFrame(values, [*rows], names)
