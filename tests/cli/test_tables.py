import re

import numpy as np
import pytest

from kerode.tables import MAX_COLUMNS, MAX_LINE

CLEAN = "mach,alpha,drag\n0.5,-2,1234.5\n0.75,0,0.25\n1.125,3.5,-1e-3\n"
VALUES = [[0.5, -2, 1234.5], [0.75, 0, 0.25], [1.125, 3.5, -1e-3]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


def with_first_column(name, cells):
    pairs = zip([name, *cells], CLEAN.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in pairs)


LABELLED = with_first_column("case", "abc")
SAME_TABLE = {
    "Markdown": "|" + CLEAN.replace(",", "|").replace("\n", "|\n|"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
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
    "Fluent": '("mach" "alpha" "drag")\n' + BODY.replace(",", " "),
    "quotes after spaces": '"mach",  "alpha, deg",  "drag"\n' + BODY,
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
        (f"{HEADER}\n[-],[deg],[N]\n{BODY}", "skipped row 2 (units, "),
        (f"{HEADER}\n-,deg,kN\n{BODY}", "skipped row 2 (units, "),
        (f"{HEADER}\n,-,-\n{BODY}", "skipped row 2 (units, "),
        (f"{HEADER}\n-,m/s,N\n{BODY}{HEADER}\n-,m/s,N", "rows 2, 6, 7 (units, "),
        (f"```csv\n{CLEAN}```", "skipped row 6 (units, a rule"),
        (CLEAN + "-------", "skipped row 5 (units, a rule"),
        (CLEAN + "% 1,2,3", "skipped row 5 (a comment)"),
        (CLEAN + "#1,2,3", "skipped row 5 (a comment)"),
        (LABELLED + "#run99,61.5,3.2,40", "skipped row 5 (a comment)"),
        (LABELLED + "Total,1,2,3", "skipped row 5 (a summary"),
        (
            LABELLED + "mean,1,2,3\nStd. Dev.,1,2,3\nmin,1,2,3\nmax,1,2,3",
            "5, 6, 7, 8 (",
        ),
        (LABELLED + "mean,1,2,3\nCoV,1,2,3", "skipped rows 5, 6 (a summary"),
        (LABELLED + "Mean value,1,2,3", "skipped row 5 (a summary"),
        (with_first_column("Unnamed: 0", "012"), "which numbers the rows"),
        (with_first_column("day", ["9-Mar", "10-Mar", "1-Apr"]), "which holds text"),
        (with_first_column("note", ["", "2nd try", ""]), "which holds text"),
        (CLEAN + "Average:,2,3", "skipped row 5 (a summary"),
        (with_first_column("load case", ["max", "min", "max"]), "'load case'"),
        (with_first_column("case", ["#1", "b", "#3"]), "left out column 'case'"),
        (with_first_column("case", ["#a", "#b", "#c"]), "left out column 'case'"),
        (with_first_column("Versuch", "123"), "'Versuch', which numbers the rows"),
        (with_first_column("#", ["1.0", "2.0", "3.0"]), "'#', which numbers the rows"),
        (with_first_column("#", "123").replace(",", " "), "'#', which numbers"),
        (with_first_column("day", ["2024-03-01"] * 3), "'day', which holds text"),
        (with_first_column("day", ["31.01.2024"] * 3), "'day', which holds text"),
        (with_first_column("Date", ["45352"] * 3), "'Date', which holds text or dates"),
        (with_first_column("note", ["2nd try went well", "42", "x"]), "'note'"),
        (with_first_column("note", ["a\0", '"b,\nc"', '5" pipe']), "'note'"),
        *[
            (f"{CLEAN}1,2,{cell}", "skipped row 5 for 'drag', which is missing")
            for cell in ["", "NaN", "-nan", "inf", "n/a", "#DIV/0!", "****", "FAILED"]
        ],
        (CLEAN + "#N/A,#N/A,#N/A", "skipped row 5 for 'drag'"),
        (f"{HEADER}\nNA,NA,NA\n{BODY}", "skipped row 2 for 'drag'"),
        (f"{HEADER},note\n{BODY}", "too few cells in rows 2, 3, 4"),
        (CLEAN + HEADER, "skipped row 5 (units, "),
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
        (CLEAN.replace("0.25", "ca. 3"), "row 3, column 'drag': 'ca. 3'"),
        (CLEAN.replace("0.75", "NaN"), "row 3, column 'mach': 'NaN'"),
        ("x,drag\n1,\n2,nan\n", "'drag' has no value in any row"),
        (with_first_column("note", ["a", '"', '"']), "row 3: a quotation mark"),
        ('x,drag,note\n1,2,"\n3,4,b\n5,6,"\n7,8,c', "row 2: a quotation mark"),
        (f"# {CLEAN}# alpha,mach,drag\n{BODY}", "row 5 is a second header"),
        (f"# {CLEAN}# alpha mach drag\n{BODY}".replace(",", " "), "row 5 is a second"),
        (f"{CLEAN}# mach,alpha,lift\n{BODY}", "row 5 is a second header"),
        (
            "Title\n\n" + CLEAN.replace("0.75", ""),
            "row 5, column 'mach': an empty cell",
        ),
        (CLEAN.replace("0.25", "1e999"), "too large"),
        (CLEAN.replace("0.25", "1_0"), "row 3, column 'drag'"),
        (CLEAN.replace("0.25", "0,25"), "row 3: 4 cells"),
        (CLEAN.replace(",0,", ",,").replace(",", " "), "row 3: 2 cells"),
        (CLEAN.replace("0.25", '"0.25'), "quotation mark"),
        (SEMICOLONS.replace("0,25", "0.25"), "row 3, column 'drag'.*--decimal"),
        (SEMICOLONS.replace("0,25", "1.250"), "row 3, column 'drag'.*--decimal"),
        ("x;drag\n1;1.234\n2;5\n", "--decimal . for 1.234, or , for 1234"),
        ("x\tdrag\n1\t1,234\n2\t5\n", "--decimal . for 1234, or , for 1.234"),
        (with_first_column("load", ["1 kN", "2 kN", "3 kN"]), "'load': '1 kN' is not"),
        (with_first_column("mach", "153"), "2 columns are called 'mach'"),
        (CLEAN.replace("drag", "darg"), "no column 'drag'. Is it 'darg'"),
        (BODY, "--header-row 0"),
        ("1,2,3\n" + CLEAN, "row 1 holds numbers"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("% x (m)  drag\n1 2\n% drag  x (m)\n3 4\n", "row 3 is a second header"),
        (HEADER, "no rows"),
        ("\n", "is empty"),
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
    assert read("x,ток\n1,2".encode("cp1251"), ["ток"], encoding="cp1251")[0] == [
        [1, 2]
    ]


def test_choosing_columns(read):
    assert read(CLEAN, inputs=["ALPHA,mach"])[0][0] == [-2, 0.5, 1234.5]
    assert read(CLEAN, targets=["*A*H*"])[0][0] == [1234.5, 0.5, -2]
    assert read("x,u [m],v [m]\n1,2,3\n", targets=["? [m]"])[0] == [[1, 2, 3]]
    assert read("x,ab,a*\n1,3,2\n", targets=["a*"])[0] == [[1, 3, 2]]
    assert read(CLEAN, ignore=["alpha"])[0][0] == [0.5, 1234.5]
    assert read(CLEAN, targets=["mach,alpha"])[0][0] == [1234.5, 0.5, -2]
    assert read("T,t\n1,2\n", targets=["T"])[0] == [[2, 1]]
    assert read("x;drag, N\n1;2\n", targets=["drag, N"])[0] == [[1, 2]]
    with pytest.raises(ValueError, match="two of --target"):
        read(CLEAN, inputs=["drag"])


def test_a_unit_may_be_spelled_like_the_target(read):
    assert "skipped row 2 (units" in read("load,V\nohm,V\n1,2\n", ["V"])[1]


def test_a_counter_is_known_after_sorting(read):
    rows = "".join(f"{n},{i / 2},{i}\n" for i, n in enumerate([4, 1, 6, 3, 2, 5]))
    assert read("Versuch,x,drag\n" + rows)[0][1] == [0.5, 1]


def test_a_counter_is_an_input_if_it_is_named_or_alone(read):
    counted = with_first_column("n", "123")
    assert [row[0] for row in read(counted, inputs=["n,mach"])[0]] == [1, 2, 3]
    assert read("n,drag\n1,5\n2,6\n3,8") == ([[1, 5], [2, 6], [3, 8]], "")
    for no_counter in "135", "012":
        assert len(read(with_first_column("n", no_counter))[0][0]) == 4


def test_a_row_is_skipped_only_for_the_target_that_it_lacks(read):
    content = "x,a,b\n0.5,1,\n1.5,,2\n2.5,,\n"
    values, notes = read(content, targets=["a,b"])
    np.testing.assert_equal(values, [[0.5, 1, np.nan], [1.5, np.nan, 2]])
    assert "rows 3, 4 for 'a'" in notes
    assert "rows 2, 4 for 'b'" in notes


def test_a_target_in_the_first_column_says_nothing_of_the_others(read):
    assert read("drag,x,y\n1,2,3\n") == ([[2, 3, 1]], "")


def test_a_table_past_a_limit_is_refused(read):
    with pytest.raises(ValueError, match="over 4,000,000 characters"):
        read(CLEAN + "1" * (MAX_LINE + 1))
    with pytest.raises(ValueError, match="over 100,000 columns"):
        read("drag" + ",x" * MAX_COLUMNS)


def test_every_double_is_read_exactly(read):
    rng = np.random.default_rng(0)
    values = (
        rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-300, 300, (500, 2))
    ).tolist()
    assert read("x,drag\n" + "".join(f"{a},{b}\n" for a, b in values))[0] == values
