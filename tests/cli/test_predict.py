import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode.tables import reader

NEW = "id,mach,alpha\n007,0.75,-1.5\nb,0.875,2\n"
QUERIES = pd.DataFrame({"mach": [0.75, 0.875], "alpha": [-1.5, 2]})


def parsed(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture
def predict(run, model):
    def predict(content, *options, model=model):
        Path("new.csv").write_bytes(content.encode())
        return run("predict", model, "new.csv", *options)

    return predict


def test_the_columns_are_the_estimators_numbers(predict, estimator):
    code, out, err = predict(NEW, "--std", "--gradient")
    assert (code, err) == (0, "")
    assert out.startswith(
        "id,mach,alpha,drag_pred,drag_std,d_drag_d_mach,d_drag_d_alpha\n007,0.75,-1.5,"
    )
    moments = estimator.predict(QUERIES, return_std=True)
    expected = np.column_stack([*moments, estimator.predict_gradient(QUERIES)])
    np.testing.assert_allclose(parsed(out).iloc[:, 3:], expected, rtol=1e-6)
    _, bare = estimator.predict(QUERIES, return_std=True, include_noise=False)
    out = predict(NEW, "--std", "--no-noise").out
    np.testing.assert_allclose(parsed(out).drag_std, bare, rtol=1e-6)


def test_columns_match_by_name_in_any_order_and_case(predict):
    expected = parsed(predict(NEW).out).drag_pred
    shuffled = predict(" Alpha,x,MACH\n-1.5,1,0.75\n2,1,0.875\n")
    renamed = predict("a,M\n-1.5,0.75\n2,0.875\n", "--inputs", "M,a")
    bare = predict("0.75 -1.5\n0.875 2\n", "--header-row", 0)
    for outcome in shuffled, renamed, bare:
        assert parsed(outcome.out).drag_pred.equals(expected)


def test_a_spreadsheets_file_gives_the_clean_files_output(predict):
    saved = "\ufeffRuns;;\r\n" + NEW.translate({44: ";", 46: ",", 10: ";\r\n\r\n"})
    clean = predict(NEW).out
    assert predict(saved).out == clean
    assert predict(saved, "--keep-format").out == clean.translate({44: ";", 46: ","})


def test_carried_cells_change_only_to_escape_a_formula(predict):
    kept = ["007", "1.50", "NA", "", " a b ", "x,y", 'a"b', "a\nb", "é", "-1,5", "#12"]
    formulas = ["=1+1", "@A1", "-A1"]
    rows = [["=id", "mach", "alpha"]] + [
        [cell, "0.8", "-1"] for cell in kept + formulas
    ]
    csv.writer(file := io.StringIO()).writerows(rows)
    written = [row[0] for row in csv.reader(io.StringIO(predict(file.getvalue()).out))]
    assert written == ["'=id", *kept, *("'" + cell for cell in formulas)]


def test_rows_stream_and_a_late_failure_keeps_the_earlier_file(predict, monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_CELLS", 1000)
    good = "mach,alpha\n" + "0.8,1\n" * 500
    assert predict(good, "-o", "out.tsv").code == 0
    earlier = Path("out.tsv").read_text()
    assert earlier.count("0.8\t1\t") == 500
    code, _, err = predict(good + "0.8,oops\n", "-o", "out.tsv")
    assert code == 1
    assert "row 502, column 'alpha': 'oops'" in err
    assert Path("out.tsv").read_text() == earlier
    assert sorted(path.name for path in Path().iterdir()) == ["new.csv", "out.tsv"]
    assert 400 <= predict(good + "0.8,oops\n").out.count("\n") <= 501


def test_predicting_on_a_prediction_adds_distinct_columns(predict):
    assert predict(predict(NEW).out).out.startswith(
        "id,mach,alpha,drag_pred,drag_pred_2"
    )


def test_the_decimal_mark_is_judged_by_the_whole_table(predict, monkeypatch):
    shown_by_another_column = predict("mach\talpha\tdrag\n1\t5.253\t0,25\n")
    assert "'5.253' is ambiguous" in shown_by_another_column.err
    monkeypatch.setattr(reader, "CHUNK_CELLS", 2)
    shown_late = predict("mach\talpha\n1\t5.253\n1\t0,25\n")
    assert "row 3, column 'alpha': '0,25'" in shown_late.err
    assert shown_late.code == shown_by_another_column.code == 1


def test_a_total_is_no_point_but_a_maximum_may_be(predict):
    assert list(parsed(predict(NEW + "max,1,1\nTotal,3,2").out).id) == [
        "007",
        "b",
        "max",
    ]


def test_extrapolation_is_told(predict):
    assert "1 of 3 rows lie outside" in predict(NEW + "c,5,0\n").err


def test_a_model_of_arrays_with_two_outputs(predict, runs):
    y = runs[["drag", "alpha"]].to_numpy()
    fitted = kerode.KerODERegressor(n_layers=1).fit(
        runs[["mach", "alpha"]].to_numpy(), y
    )
    kerode.save(fitted, "bare.npz")
    assert "--inputs" in predict(NEW, model="bare.npz").err
    out = parsed(
        predict(NEW, "--inputs", "mach,alpha", "--gradient", model="bare.npz").out
    )
    x = QUERIES.to_numpy()
    np.testing.assert_allclose(out[["y1_pred", "y2_pred"]], fitted.predict(x))
    np.testing.assert_allclose(out.d_y2_d_x1, fitted.predict_gradient(x)[:, 1, 0])


@pytest.mark.slow
def test_a_pipeline_whose_reader_leaves_early_ends_quietly(model):
    command = f'"$0" -m kerode predict "{model}" - | head -n 2'
    done = subprocess.run(
        ["sh", "-c", command, sys.executable],
        input="mach,alpha\n" + "0.8,1\n" * 20_000,
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith("mach,alpha,drag_pred\n0.8,1,")
    assert done.stderr == ""


@pytest.mark.parametrize("sep", [",", "\t", " "])
@pytest.mark.parametrize(
    "odd", ["b,0.8,1", "=1+1,0.8,1", "b,0.8,true", "id,mach,alpha"]
)
def test_plain_lines_are_copied_as_if_they_had_been_read(
    predict, monkeypatch, sep, odd
):
    lines = [f"r{i},0.{7001 + i},{-i / 4000:.3e}" for i in range(900)]
    lines = ["id,mach,alpha", *lines[:500], odd, *lines[500:], "total,1,1", ""]
    text, blocks, passed = "\r\n".join(lines).replace(",", sep), reader.Table.blocks, []
    monkeypatch.setattr(reader, "CHUNK_CELLS", 600)

    def watched(table):
        for block in blocks(table):
            yield block
            passed.append(block)

    monkeypatch.setattr(reader.Table, "blocks", watched)
    quick = predict(text)
    monkeypatch.setattr(reader.Table, "blocks", lambda _: ())
    careful = predict(text)

    assert len(passed) >= 2
    assert (quick.code, quick.err) == (careful.code, careful.err)
    if not quick.code:
        pd.testing.assert_frame_equal(parsed(quick.out), parsed(careful.out), rtol=1e-8)
