"""The campaign's file: resuming, sharing, and surviving a crash or a full disk."""

import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kerode import Campaign

FILES = Path(__file__).parent.parent / "files"
SQUARE = {"a": (0, 1), "b": (0, 1)}
START = f"import kerode, os, sys\nc = kerode.Campaign({SQUARE}, path=sys.argv[1])\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.csv"


def python(code, *arguments, **options):
    command = [sys.executable, "-c", START + code, *map(str, arguments)]
    return subprocess.Popen(command, **options)


def test_the_file_is_a_plain_table_that_resumes_exactly(path):
    def simulator(a, b):
        if a < 0.3:
            raise ValueError('=cell "7", at (1 2 3);\r\n\x1b[0m')
        return {"lift": a / 3, "drag": 1e-300 * b}

    first = Campaign(SQUARE, path=path).run(simulator, 9)
    assert list(pd.read_csv(path)) == ["a", "b", "lift", "drag", "status"]
    again = Campaign(SQUARE, path=path)
    assert again.runs.to_csv() == first.runs.to_csv()
    whole = Campaign(SQUARE).run(simulator, 14)
    assert again.run(simulator, 14).runs.to_csv() == whole.runs.to_csv()


def test_a_file_of_version_1_keeps_opening(tmp_path):
    for name in "v1-campaign.csv", "v1-campaign.csv.json":
        shutil.copy(FILES / name, tmp_path)
    bounds = {"mach": (0.6, 0.9), "re": (1e5, 1e7, "log"), "ribs": (2, 6, "int")}
    campaign = Campaign(bounds, path=tmp_path / "v1-campaign.csv")
    assert campaign.runs.to_csv(index=False) == (FILES / "v1-campaign.csv").read_text()
    assert campaign.history.size == 2
    assert len(campaign.ask(2)) == 2


def test_a_file_of_version_1_keeps_its_levels_gradients_and_notes(tmp_path):
    table = FILES / "v1-campaign-richer.csv"
    for source in table, FILES / f"{table.name}.json":
        shutil.copy(source, tmp_path)
    campaign = Campaign(
        {"mach": (0.6, 0.9), "alloy": ["steel", "brass"]},
        path=tmp_path / table.name,
        fidelities={"coarse": 1, "fine": 10},
    )
    assert campaign.runs.to_csv(index=False) == table.read_text()
    query = pd.DataFrame({"mach": [0.7], "alloy": ["brass"]})
    assert campaign.surrogate.predict(query) == pytest.approx(1.49, abs=0.01)


@pytest.mark.slow
def test_kill_loses_and_repeats_no_finished_run(path):
    code = (
        "def f(a, b):\n"
        "    if len(c.runs) == 7: os.kill(os.getpid(), 9)\n"
        "    return a\n"
        "c.run(f, 12, batch=4)"
    )
    assert python(code, path).wait() == -9
    calls = []
    runs = Campaign(SQUARE, path=path).run(lambda a, b: calls.append(a) or a, 12).runs
    assert len(calls) == 5
    assert len(runs.drop_duplicates(["a", "b"])) == 12


def test_a_full_disk_keeps_the_file_and_the_run(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "full")

    campaign = Campaign(SQUARE, path=path).run(lambda a, b: a, 3)
    before, calls = path.read_bytes(), []

    def filling(a, b):
        monkeypatch.setattr(os, "fsync", full)
        calls.append(a)
        return 0.125

    for _ in range(2):  # The second time, no run is begun.
        with pytest.raises(OSError, match=r"runs\.csv"):
            campaign.run(filling, 6)
    assert (path.read_bytes(), len(calls)) == (before, 1)
    monkeypatch.undo()
    campaign.run(lambda a, b: a, 6)
    assert pd.read_csv(path).y.tolist().index(0.125) == 3
    assert len(pd.read_csv(path).drop_duplicates(["a", "b"])) == 6


@pytest.mark.slow
def test_two_processes_keep_each_others_runs(path):
    code = "input()\nfor i in range(25): c.tell([i / 25, float(sys.argv[2])], i)"
    both = [
        python("print(flush=True);" + code, path, b, stdin=-1, stdout=-1)
        for b in (0, 1)
    ]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert [(p.communicate(), p.returncode)[1] for p in both] == [0, 0]
    assert len(pd.read_csv(path).drop_duplicates()) == 50


@pytest.mark.parametrize(
    ("bounds", "outputs", "message"),
    [
        ({"a": (0, 2), "b": (0, 1)}, (), "begun with the bounds"),
        ({"a": (0, 1)}, (), "begun with the bounds"),
        (SQUARE, "drag", r"has the outputs \['y'\]"),
    ],
)
def test_settings_that_disagree_are_refused(path, bounds, outputs, message):
    Campaign(SQUARE, path=path).tell([0.5, 0.5], 1)
    with pytest.raises(ValueError, match=message):
        Campaign(bounds, path=path, outputs=outputs)


def test_newer_or_damaged_settings_are_named(path):
    Campaign(SQUARE, path=path).tell([0.5, 0.5], 1)
    settings = path.with_name("runs.csv.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"version": 99}))
    with pytest.raises(ValueError, match="Upgrade kerode"):
        Campaign(SQUARE, path=path)
    settings.write_text("[")
    with pytest.raises(ValueError, match="Move it away"):
        Campaign(SQUARE, path=path)


def test_a_users_table_keeps_its_notes_and_its_decimal_commas(path):
    path.write_text("case;b;a;drag\nR1;0,5;0,25;1,5\nR2;0,1;0,2;\n")
    campaign = Campaign(SQUARE, path=path)
    campaign.tell([0.75, 0.5], 2.5)
    assert path.read_text().splitlines() == [
        "a;b;drag;case;status",
        "0,25;0,5;1,5;R1;ok",
        "0,2;0,1;;R2;failed: no finite result",
        "0,75;0,5;2,5;;ok",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,c,y\n0.1,0.2,1\n", "no column 'b'"),
        ("a,b,y\n0.1,20,1\n", "row 2 has b = 20, outside"),
    ],
)
def test_a_table_that_does_not_fit_is_left_alone(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=message):
        Campaign(SQUARE, path=path)
    assert [p.read_text() for p in path.parent.iterdir()] == [text]


def test_a_last_row_without_a_line_break_is_kept_unless_it_was_cut(path):
    Campaign(SQUARE, path=path).tell([[0.1, 0.2], [0.3, 0.4]], [1.5, 12.75])
    whole = path.read_text()
    path.write_text(whole[: whole.index(".75")])
    assert Campaign(SQUARE, path=path).runs.y.tolist() == [1.5, 12.75]
    path.write_text(whole + "0.5,0.6,7")
    Campaign(SQUARE, path=path).tell([0.7, 0.8], 8)
    assert pd.read_csv(path).y.tolist() == [1.5, 12.75, 7, 8]


def test_failures_and_a_bare_header_resume(path):
    Campaign(SQUARE, path=path).run(lambda a, b: 0, 0)
    Campaign(SQUARE, path=path).tell([0.5, 0.5], np.nan)
    Campaign(SQUARE, path=path).tell([0.1, 0.5], {"drag": 2})
    assert Campaign(SQUARE, path=path).runs.drag.fillna(0).tolist() == [0, 2]


def test_a_script_that_is_run_again_does_not_double_its_old_table(path):
    x, y = [[0.1, 0.2], [0.1, 0.2], [0.3, 0.4]], [1 / 3, 1 / 3, np.nan]
    Campaign(SQUARE, path=path).tell(x, y)
    again = Campaign(SQUARE, path=path)
    with pytest.warns(UserWarning, match="3 of these runs"):
        again.tell([*x, x[0], x[0]], [*y, 1 / 3, 2])
    assert again.runs.y.fillna(0).tolist() == [1 / 3, 1 / 3, 0, 1 / 3, 2]


def test_a_spreadsheet_that_saves_an_old_copy_loses_no_run(path):
    copies = []

    def simulator(a, b):
        copies.append(pd.read_csv(path).round(4))
        if len(copies) == 5:
            copies[2].assign(note="seen").to_csv(path, index=False)
        return a

    with pytest.warns(UserWarning, match="without 2 finished runs"):
        Campaign(SQUARE, path=path).run(simulator, 6)
    assert len(copies) == 6
    assert pd.read_csv(path).note.fillna("").tolist() == ["seen"] * 2 + [""] * 4


def test_a_row_that_is_deleted_between_calls_is_forgotten(path):
    campaign = Campaign(SQUARE, path=path).run(lambda a, b: a, 3)
    pd.read_csv(path)[1:].to_csv(path, index=False)
    assert len(campaign.run(lambda a, b: a, 0).runs) == 2


def test_a_users_table_is_kept_as_it_was_and_its_counter_is_no_output(path):
    original = "Versuch,a,b,y,Düse\r\n1,0,0,5,\r\n2,0,1,7,\r\n3,1,0,6,x\r\n"
    path.write_bytes(original.encode("cp1252"))
    assert len(Campaign(SQUARE, path=path).run(lambda a, b: a, 5).runs.y) == 5
    assert path.with_name("original-runs.csv").read_bytes().decode("cp1252") == original


def test_a_status_that_disagrees_with_the_results(path):
    path.write_text("a,b,y,status\n0.1,0.2,9,diverged\n0.3,0.4,,ok\n")
    runs = Campaign(SQUARE, path=path).runs
    assert runs.y.isna().all()
    assert runs.status.tolist() == [
        "failed: diverged; y = 9",
        "failed: no finite result",
    ]


def test_failed_runs_without_any_number_resume(path):
    bounds = {"alloy": ["tin", "Mo\u0308nel"], "shape": ["round", "flat"]}
    Campaign(bounds, path=path).tell([["tin", "flat"], ["Mönel", "flat"]], [None, 2])
    assert len(Campaign(bounds, path=path).runs) == 2


def test_runs_that_are_told_again_after_a_full_disk_count_once(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "full")

    campaign = Campaign(SQUARE, path=path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for y in (7, 8):
            with pytest.raises(OSError, match="saves them on its next call"):
                campaign.tell([0.5, y / 10], y)
    campaign.tell([0.5, 0.8], 8)
    assert pd.read_csv(path).y.tolist() == [7, 8]


def test_a_lock_that_a_killed_process_left_empty_is_taken_over(tmp_path):
    (lease := tmp_path / ".runs.csv.lease").touch()
    os.utime(lease, (0, 0))
    campaign = Campaign({"a": (0, 1)}, path=tmp_path / "runs.csv")
    teller = threading.Thread(target=campaign.tell, args=([0.5], 1.0), daemon=True)
    teller.start()
    teller.join(20)
    assert not teller.is_alive()
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 1
