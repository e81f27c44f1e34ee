"""Solvers' own layouts, encodings, and the formats that a suffix names."""

import csv
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerode.tables.writer import escape_formula, write_rows, write_table

VALUES = [[0.5, -2, 1234.5], [0.75, 0, 0.25], [1.125, 3.5, -1e-3]]
FRAME = pd.DataFrame(VALUES, columns=["mach", "alpha", "drag"])
ROWS = "0.5  -2  1234.5\n0.75  0  0.25\n1.125  3.5  -1e-3\n"

XFOIL = f"""
       XFOIL         Version 6.99

 Calculated polar for: NACA 0012

 1 1 Reynolds number fixed          Mach number fixed

 xtrf =   1.000 (top)        1.000 (bottom)
 Mach =   0.000     Re =     1.000 e 6     Ncrit =   9.000

   alpha    Re        CD
  ------ -------- ---------
{ROWS}"""
COMSOL = "% Model:  wing.mph\n% Version:  COMSOL 6.1\n% Dimension:  2\n% Nodes:  3\n"
ABAQUS = """Field Output Report, written Mon Mar  2 2026

Source 1
---------
   Frame: Increment      1: Step Time =    1.000

Loc 1 : Nodal values from source 1

            Node     COORD.COOR1            U.U2     S.Max. Prin
           Label          @Loc 1          @Loc 1          @Loc 1
-----------------------------------------------------------------
               1        500.E-03             -2.      1.2345E+03
               2        750.E-03              0.        250.E-03
               7           1.125             3.5         -1.E-03

  Minimum               500.E-03             -2.         -1.E-03
         At Node               1               1               7

           Total           2.375             1.5     1.23475E+03
"""
ZONE = 'ZONE T="a 1"\n I=3, J=1, K=1, ZONETYPE=Ordered\n DATAPACKING=POINT\n'
SOLVERS = {
    "XFOIL": (XFOIL, "CD"),
    "XFOIL by a pattern": (XFOIL, "C?"),
    "COMSOL": (f"{COMSOL}% x      y      Total heat (W) @ t=0\n{ROWS}", "Total*"),
    "COMSOL, crowded": (f"{COMSOL}% x (m) y (m) T (K)\n{ROWS}", "T (K)"),
    "COMSOL CSV": (f"{COMSOL}% x  y  T (K)\n{ROWS}".replace("  ", ","), "T (K)"),
    "Tecplot": (f'TITLE = "c"\nVARIABLES = "x" "y" "c d"\nZONE I=3\n{ROWS}', "c d"),
    "Tecplot, commas": (f"variables=x,y,c\nZONE I=3, F=POINT\n{ROWS}", "c"),
    "Tecplot, a name a line": (f'VARIABLES = "x"\n"y"\n"c"\n{ZONE}{ROWS}', "c"),
    "Tecplot, a point on two lines": (
        "VARIABLES = x,\n y, c\nZONE I=3\n" + ROWS.replace("  ", "\n", 1),
        "c",
    ),
    "SU2": (
        'VARIABLES = \\\n"x" ,  "rms[Rho]", "CD"\n' + ROWS.replace("  ", ", "),
        "CD",
    ),
    "Abaqus": (ABAQUS, "S.Max. Prin"),
    "Tecplot, two zones": (
        'VARIABLES = "x", "y", "c"\n' + ZONE + ROWS.replace("\n", "\n" + ZONE, 1),
        "c",
    ),
}


@pytest.mark.parametrize(("content", "target"), SOLVERS.values(), ids=SOLVERS)
def test_a_solvers_file_gives_the_clean_numbers(read, content, target):
    assert read(content, targets=[target])[0] == VALUES


@pytest.mark.parametrize(
    "zone", ["F=BLOCK", "DATAPACKING=BLOCK", "ZONETYPE=FETRIANGLE"]
)
def test_a_tecplot_zone_that_is_no_table_is_refused(read, zone):
    with pytest.raises(ValueError, match="POINT format"):
        read(f"VARIABLES = x y drag\nZONE I=3, {zone}\n{ROWS}")


def test_openfoams_nested_forces(read):
    content = (
        "# Forces\n# CofR : (0 0 0)\n"
        "# Time\tforces(pressure viscous)\tmoment(pressure viscous)\n"
        "0.5\t((1 2 3) (4 5 6)) ((7 8 9) (10 11 1.2e+01))\n"
    )
    targets = ["forces_viscous_y,moment_viscous_z"]
    assert read(content, targets, ["Time"])[0] == [[0.5, 5, 12]]


def test_ltspices_steps_are_columns(read):
    content = (
        "time\tV(out)\nStep Information: R=1K C=2.2µ  (Run: 1/2)\n0\t1\n0.5\t2\n"
        "Step Information: R=1.5Meg C=3m  (Step: 2/2)\n0\t3\n"
    )
    values, _ = read(content.encode("cp1252"), ["V(out)"])
    assert values == [[1e3, 2.2e-6, 0, 1], [1e3, 2.2e-6, 0.5, 2], [1.5e6, 3e-3, 0, 3]]


@pytest.mark.parametrize("sep", [" ", "\t", ","])
@pytest.mark.parametrize(
    "names", [["U"], ["(U_x U_y U_z)"], ["U_x", "U_y", "U_z"]], ids=str
)
def test_a_vector_is_three_columns(read, sep, names):
    rows = [
        ["# Time", *names, "p"],
        ["0.5", "(0.1 -2e-3 0)", "7"],
        ["1", "(4 5 6)", "8"],
    ]
    content = "# Probe 0 (0 0 1)\n" + "\n".join(map(sep.join, rows))
    values, _ = read(content, targets=["U_z,U_x"], inputs=["Time,U_y,p"])
    assert values == [[0.5, -2e-3, 7, 0, 0.1], [1, 5, 8, 6, 4]]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("T °C", "cp1252"),
        ("Höhe µm²", "cp1252"),
        ("Température à l'entrée", "cp1252"),
        ("Δp", "utf-8"),
        ("α 速度", "utf-8"),
        ("α 速度", "utf-16"),
    ],
)
def test_an_encoding_needs_no_flag(read, name, encoding):
    content = f"mach,alpha,{name}\n" + ROWS.replace("  ", ",")
    assert read(content.encode(encoding), targets=[name])[0] == VALUES


@pytest.mark.slow
def test_the_whole_file_decides_its_encoding(read):
    content = "x,note,y\n" + f"0.5,{'n' * 2**20},2\n" * 5 + "1.5,20 °C,3\n"
    assert read(content.encode("cp1252"), ["y"], ["x"])[0][-1] == [1.5, 3]


@pytest.mark.parametrize(
    "suffix", ["xlsx", "XLSX", "parquet", "csv.gz", "zip", "csv.xz"]
)
def test_a_suffix_names_the_format_both_ways(run, read, model, estimator, suffix):
    save = {"xlsx": FRAME.to_excel, "parquet": FRAME.to_parquet}
    load = {"xlsx": pd.read_excel, "parquet": pd.read_parquet}
    save.get(suffix.lower(), FRAME.to_csv)(f"in.{suffix.lower()}", index=False)
    path = Path(f"in.{suffix.lower()}").rename(f"in.{suffix}")
    assert read(path) == (VALUES, "")
    assert run("predict", model, path, "-o", f"out.{suffix}").code == 0
    options = {"engine": "calamine"} if suffix.lower() == "xlsx" else {}
    written = load.get(suffix.lower(), pd.read_csv)(f"out.{suffix}", **options)
    assert written.iloc[:, :3].to_numpy().tolist() == VALUES
    expected = estimator.predict(FRAME[["mach", "alpha"]])
    np.testing.assert_allclose(written.drag_pred, expected, rtol=1e-6)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv.gz", "zip"])
def test_a_damaged_file_is_named(read, tmp_path, suffix):
    (path := tmp_path / f"runs.{suffix}").write_text(ROWS)
    with pytest.raises(ValueError, match=f"runs.{suffix}: it cannot be read"):
        read(path)


def test_a_workbook_keeps_its_row_numbers_and_has_sheets(read, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "runs.xlsx") as book:
        crashed = FRAME.replace(0.25, np.nan)
        crashed.to_excel(book, sheet_name="old", index=False, startrow=2, startcol=1)
        FRAME.to_excel(book, sheet_name="new", index=False)
    values, notes = read(path, decimal=",")  # A workbook's numbers have no mark.
    assert values == VALUES[::2]
    assert "skipped row 5 for 'drag'" in notes
    assert "--sheet chooses among ['old', 'new']" in notes
    assert read(path, sheet="new") == (VALUES, "")


def test_a_missing_engine_names_the_extra(run, model, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    assert "tables extra" in run("predict", model, table, "-o", "out.xlsx").err


def test_text_stays_text_in_a_workbook(tmp_path):
    cells = ["=1+1", "{=A1}", "http://a.b", "007"]
    rows = [["=a", "id", "n"], *([cell, "007", "1.5"] for cell in cells)]
    write_table(path := tmp_path / "out.xlsx", rows, ",")
    written = pd.read_excel(path, header=None, dtype=object, engine="calamine")
    assert written.to_numpy().tolist() == [rows[0], *([c, "007", 1.5] for c in cells)]


@pytest.mark.parametrize(
    "cell",
    [
        "=1+1",
        "+A1",
        "-2+3",
        "@SUM(A1)",
        " =A1",
        "\tx",
        "\0=A1",
        *(c + "A1" for c in "＝＋－＠"),
    ],
)
def test_formulas_are_escaped(cell):
    assert escape_formula(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-1.5", "-1,5", "+3e-2", "-", "007", "a=b", ""])
def test_other_cells_are_left_alone(cell):
    assert escape_formula(cell) == cell


@given(st.lists(st.text('a,"\n\t ').map("a".__add__), min_size=2, max_size=4))
def test_written_cells_read_back(cells):
    write_rows(file := io.StringIO(newline=""), [cells], ",")
    file.seek(0)
    assert list(csv.reader(file)) == [cells]
