"""Programs as simulators: templates, ngspice, and campaigns that are killed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from kerode import Campaign, Program
from kerode.errors import CampaignStopped

LINE = {"x": (0, 1)}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def solver(body, *arguments, **options):
    Path("solver").write_text(f"#!/bin/sh\necho $1 >> {Path.cwd()}/calls\n{body}\n")
    Path("solver").chmod(0o755)
    return Program(["./solver", "{x}", *arguments], **options)


def calls():
    return [float(x) for x in Path("calls").read_text().split()]


def explored(program, budget, batch=1, **options):
    return Campaign(LINE, path="runs.csv", **options).run(program, budget, batch).runs


def test_each_run_has_its_own_copy_of_a_file():
    Path("out.dat").write_text("mine")
    runs = explored(solver("echo $1 > $2; sleep 0.1; cat $2", "out.dat"), 4, 4)
    assert runs.y.equals(runs.x)
    assert Path("out.dat").read_text() == "mine"


def test_a_template_is_filled_and_its_other_braces_stay():
    Path("deck.tpl").write_bytes(b"R1 {x} {gain} {x*2} \xb5\r\nsub { x }")
    Path("mesh").mkdir()
    Path("mesh/y.txt").write_text("y = 3")
    program = Program(["cat", "mesh/y.txt"], templates="deck.tpl:in/deck", copy="mesh")

    (x,) = explored(program, 1).x

    filled = Path("runs.csv.d/0001/in/deck").read_bytes()
    assert filled == f"R1 {x} {{gain}} {{x*2}} µ\r\nsub {{ x }}".encode("latin-1")
    assert program(x=0.5) == {"y": 3}
    with pytest.raises(ValueError, match=r"has \{z\}"):
        Campaign(LINE | {"z": (0, 1)}).run(program, 1)
    with pytest.raises(ValueError, match="within a run's folder"):
        Program(["cat"], templates={"deck.tpl": "../deck"})


@pytest.mark.slow
@pytest.mark.parametrize(
    "mishap",
    [
        "exit 143",
        "kill -9 $$",
        "echo No licenses available; exit 1",
        "echo garbled; exit",
    ],
)
def test_a_mishap_is_made_again(mishap):
    runs = explored(solver(f"case $PWD in *0002) {mishap};; esac; echo y=$1"), 4)
    assert runs.status.tolist() == ["ok"] * 4
    assert calls().count(calls()[1]) == 2


def test_a_broken_command_stops_early():
    with pytest.raises(CampaignStopped, match="not found"):
        explored(solver("no-such-solver"), 60)
    assert len(calls()) == 6


def test_a_mistyped_output_stops_at_once_and_the_folders_are_read_again():
    program = solver("echo drag = $1; echo lift = 2")
    for outputs in ["darg"], ["drag", "lfit"]:
        with pytest.raises(ValueError, match="names found are drag, lift"):
            explored(program, 9, outputs=outputs)
    runs = explored(program, 3, outputs=["drag", "lift"])
    assert runs.drag.tolist() == calls()
    assert runs.lift.tolist() == [2] * 3


def test_a_pattern_of_the_users_fails_a_run():
    program = solver(
        "case $1 in 0.[5-9]*) echo CFL too big;; esac; echo y=1", fail_on="CFL.*big"
    )
    runs = explored(program, 4)
    assert runs.y.isna().tolist() == (runs.x >= 0.5).tolist()


@pytest.mark.slow
def test_a_log_that_the_disk_cuts_short_is_no_result():
    program = solver("echo y = 0.9598; yes | head -c 9000; echo y = 0.9463")
    code = (
        "import kerode, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, "
        "4000))\nkerode.Program(['./solver', '{x}'])(x=1)"
    )
    error = subprocess.run([sys.executable, "-c", code], capture_output=True).stderr
    assert b"Mishap: [Errno 27]" in error
    assert program(x=1) == {"y": 0.9463}


@pytest.mark.slow
@pytest.mark.parametrize("last", ["wait", "echo y = 1"], ids=["timeout", "background"])
@pytest.mark.filterwarnings("ignore:No run has succeeded")
def test_no_child_outlives_its_run(last):
    child = "setsid sh -c 'echo $$ > child; exec sleep 99' & sleep 0.2"
    explored(solver(f"{child}; {last}", timeout=2 if last == "wait" else None), 1)
    assert not psutil.pid_exists(int(Path("runs.csv.d/0001/child").read_text()))


def test_a_run_that_format_1_left_in_its_folder_is_taken_up():
    (folder := Path("runs.csv.d/0001")).mkdir(parents=True)
    (folder / "inputs.json").write_text('{"x": 0.25}')
    (folder / "stdout.log").write_text("y = 7")
    (folder / ".unsaved").touch()
    Path("runs.csv").write_text("x,y,status\n0.5,1,ok\n")
    assert explored(solver("echo y = 2"), 3).y.tolist() == [1, 7, 2]


DIVIDER = """low-pass filter
.param c = 1n
V1 in 0 AC 1
R1 in out {r}
C1 out 0 {c}
.ac dec 200 1k 100k
.meas ac corner when vm(out)=0.70711
.meas ac gain find vm(out) at=10k
.print ac vm(out)
.end
"""


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
def test_ngspice_from_a_template_with_a_measurement_that_fails():
    Path("rc.tpl").write_text(DIVIDER)
    program = Program(["ngspice", "-b", "rc.cir"], templates={"rc.tpl": "rc.cir"})
    campaign = Campaign(
        {"r": (100, 1e5, "log")}, path="r.csv", outputs=["gain", "corner"]
    )

    runs = campaign.run(program, 8, 2).runs

    corner = 1 / (2 * np.pi * runs.r * 1e-9)
    np.testing.assert_allclose(runs.gain, 1 / np.hypot(1, 1e4 / corner), rtol=1e-3)
    np.testing.assert_allclose(runs.corner, corner.where(corner < 1e5), rtol=1e-3)
    assert 0 < runs.corner.isna().sum() < 8


@pytest.mark.slow
@pytest.mark.usefixtures("interruptible")
def test_every_started_run_appears_once_however_the_campaign_is_ended():
    solver(f"sleep 0.3; echo $1 >> {Path.cwd()}/finished; echo y = $1")
    command = [sys.executable, "-m", "kerode", "explore", "--input", "x=0:1", "-j", "3"]
    command += ["--budget", "15", "-o", "runs.csv", "--", "./solver", "{x}"]
    rng, journal = np.random.default_rng(0), Path("runs.csv.journal")
    for ending in (
        signal.SIGKILL,
        signal.SIGTERM,
        signal.SIGKILL,
        signal.SIGINT,
        signal.SIGKILL,
    ):
        size = journal.exists() and journal.stat().st_size
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while process.poll() is None and not (
            journal.exists() and journal.stat().st_size > size
        ):
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.6))
        process.send_signal(ending)
        assert process.wait(60) in (0, 130, -ending)
    assert subprocess.run(command, timeout=120).returncode == 0

    runs = pd.read_csv("runs.csv")
    assert runs.y.equals(runs.x)
    assert sorted({*calls()}) == sorted(runs.x)
    # Only a run that was ended on its way may have been started again.
    endings = [
        json.loads(p.read_text()) for p in Path("runs.csv.d").glob("*/.ending.json")
    ]
    assert endings.count({"status": 0}) == len(runs) == 15


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            dashboard_address=None,
            scheduler_kwargs={"allowed_failures": 0},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.slow
@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_with_dask_keeps_the_runs_under_way(client):
    driver, folder = os.getpid(), Path.cwd()

    def simulator(x):
        (folder / f"began-{x}").touch()
        while len([*folder.glob("began-*")]) < 4:
            time.sleep(0.01)
        if f"began-{x}" == min(path.name for path in folder.glob("began-*")):
            os.kill(driver, signal.SIGINT)
        time.sleep(0.5)
        return x

    campaign = Campaign(LINE, path="runs.csv")
    with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match="Waiting"):
        campaign.run(simulator, 9, executor=client)
    assert pd.read_csv("runs.csv").status.tolist() == ["ok"] * 4


@pytest.mark.slow
def test_on_dask_a_program_runs_and_only_a_workers_killer_is_blamed(client):
    def simulator(x):
        time.sleep(0.2)
        return os._exit(1) if x > 0.75 else x

    assert (
        Campaign(LINE, path="p.csv")
        .run(solver("echo $1"), 4, executor=client)
        .runs.y.count()
        == 4
    )
    runs = Campaign(LINE).run(simulator, 4, executor=client).runs
    assert (runs.status == "failed: it killed its worker").tolist() == (
        runs.x > 0.75
    ).tolist()
