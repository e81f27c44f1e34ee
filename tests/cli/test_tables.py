import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerode.tables import reader
from kerode.tables.layout import TableOptions
from kerode.tables.training import read_training_table
from kerode.tables.writer import escape_formula, write_rows

CLEAN = "mach,alpha,drag\n0.5,-2,1234.5\n0.75,0,0.25\n1.125,3.5,-1e-3\n"
VALUES = [[0.5, -2, 1234.5], [0.75, 0, 0.25], [1.125, 3.5, -1e-3]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, targets=("drag",), inputs=(), ignore=(), **options):
        path, notes = tmp_path / "runs.csv", []
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        x, y = read_training_table(
            path,
            TableOptions(**options),
            targets=targets,
            inputs=inputs,
            ignore=ignore,
            notify=notes.append,
        )
        return np.hstack([x, y]).tolist(), " ".join(notes)

    return read


def with_first_column(name, cells):
    pairs = zip([name, *cells], CLEAN.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in pairs)


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "spaces and decimal commas": SEMICOLONS.replace(";", " "),
    "aligned": "  " + CLEAN.replace(",", " \t ").replace("\n", " \n  "),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted commas": re.sub(r"[^;\n]+", r'"\g<0>"', SEMICOLONS).replace(";", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "savetxt with commas": "# " + CLEAN,
    "capitals": CLEAN.upper(),
    "grouped digits": SEMICOLONS.replace("1234", "1.234"),
    "minus sign and Fortran exponent": CLEAN.replace("-1e-3", "\u22121.0D-03"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_ways_of_saving_give_the_same_numbers(read, content):
    assert read(content) == (VALUES, "")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Tunnel runs, drag, March\n" + CLEAN, "skipped row 1 (above the header)"),
        ("drag\n\n" + CLEAN, "skipped row 1 "),
        ("Runs;;\nYear;2024;\n" + SEMICOLONS, "skipped rows 1, 2 "),
        ('"Two\nlines"\n' + CLEAN, "skipped row 1 "),
        (f"{HEADER}\n[-],[deg],[N]\n{BODY}", "skipped row 2 (units)"),
        (f"{HEADER},note\n{BODY}", "too few cells in rows 2, 3, 4"),
        (CLEAN + HEADER, "skipped row 5 (the header again)"),
        (CLEAN + "# the end", "skipped row 5 (a comment)"),
        (with_first_column("case", "abc"), "left out column 'case'"),
        (with_first_column("run", "789"), "left out column 'run'"),
        (with_first_column("", "012"), "left out column 1"),
    ],
)
def test_what_is_left_out_is_told(read, content, told):
    values, notes = read(content)
    assert values == VALUES
    assert told in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.25", "n/a"), "row 3, column 'drag': 'n/a'"),
        ("Title\n\n" + CLEAN.replace("0.75", ""), "row 5, column 'mach': .* empty"),
        (CLEAN.replace("0.5,-2,1234.5", "NA,NA,NA"), "row 2, column 'mach'"),
        (CLEAN.replace("0.5,-2,1234.5", "-,-,-"), "row 2, column 'mach'"),
        (CLEAN.replace("0.75,0,0.25", "#N/A,#N/A,#N/A"), "row 3, column 'mach'"),
        (CLEAN.replace("0.25", "inf"), "row 3, column 'drag'"),
        (CLEAN.replace("0.25", "1e999"), "too large"),
        (CLEAN.replace("0.25", "1_0"), "row 3, column 'drag'"),
        (CLEAN.replace("0.25", "0,25"), "row 3: 4 cells"),
        (CLEAN.replace(",0,", ",,").replace(",", " "), "row 3: 2 cells"),
        (CLEAN.replace("0.25", '"0.25'), "quotation mark"),
        (SEMICOLONS.replace("0,25", "0.25"), "row 3, column 'drag'.*--decimal"),
        (SEMICOLONS.replace("0,25", "1.250"), "row 3, column 'drag'.*--decimal"),
        ("x;drag\n1;1.234\n2;5\n", "1.234 with --decimal . and 1234 with"),
        ("x\tdrag\n1\t1,234\n2\t5\n", "1234 with --decimal . and 1.234 with"),
        (with_first_column("load", ["1 kN", "2 kN", "3 kN"]), "--ignore 'load'"),
        (with_first_column("case", "abc") + "Total,1,2,3", "row 5: 'Total'"),
        (with_first_column("mach", "123"), "both called 'mach'"),
        (CLEAN.replace("drag", "darg"), "no column 'drag'. Is it 'darg'"),
        (BODY, "--header-row 0"),
        ("1,2,3\n" + CLEAN, "row 1 holds numbers"),
        (HEADER, "no rows"),
        ("\n", "is empty"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (("° " + CLEAN).encode("cp1252"), "--encoding"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert read("x;drag\n1;1.234\n", decimal=".")[0] == [[1, 1.234]]
    assert read("x;drag\n1;1.234\n", decimal=",")[0] == [[1, 1234]]
    assert read(BODY, targets=["x3"], header_row=0)[0] == VALUES
    assert read("1,2,3\n" + CLEAN, header_row=2)[0] == VALUES
    assert read(CLEAN.replace(",", ":"), sep=":")[0] == VALUES
    assert read(CLEAN.encode("utf-16"), encoding="utf-16")[0] == VALUES


def test_choosing_columns(read):
    assert read(CLEAN, inputs=["ALPHA,mach"])[0][0] == [-2, 0.5, 1234.5]
    assert read(CLEAN, ignore=["alpha"])[0][0] == [0.5, 1234.5]
    assert read(CLEAN, targets=["mach,alpha"])[0][0] == [1234.5, 0.5, -2]
    assert read("T,t\n1,2\n", targets=["T"])[0] == [[2, 1]]
    assert read("x;drag, N\n1;2\n", targets=["drag, N"])[0] == [[1, 2]]
    with pytest.raises(ValueError, match="two of --target"):
        read(CLEAN, inputs=["drag"])


@pytest.mark.parametrize("row", range(250, 254))
@pytest.mark.parametrize("extra", [",3", "," * 30 + "3"])
def test_a_long_row_is_found_anywhere_in_a_chunk(read, monkeypatch, row, extra):
    monkeypatch.setattr(reader, "_CHUNK_CELLS", 40)
    lines = ["x,drag"] + ["1,2"] * 300
    lines[row - 1] += extra
    with pytest.raises(ValueError, match=f"(row|line) {row}"):
        read("\n".join(lines))


def test_every_double_is_read_exactly(read):
    rng = np.random.default_rng(0)
    values = (
        rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-300, 300, (500, 2))
    ).tolist()
    assert read("x,drag\n" + "".join(f"{a},{b}\n" for a, b in values))[0] == values


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx"])
def test_formulas_are_escaped(cell):
    assert escape_formula(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-1.5", "-1,5", "+3e-2", "-", "007", "a=b", ""])
def test_other_cells_are_left_alone(cell):
    assert escape_formula(cell) == cell


@given(st.lists(st.text('a,"\r\n\t '), min_size=2, max_size=4))
def test_written_cells_read_back(cells):
    write_rows(file := io.StringIO(newline=""), [cells], ",")
    file.seek(0)
    assert list(csv.reader(file)) == [cells]
