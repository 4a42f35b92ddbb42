"""W&B's own client writes, offline or beside a stand-in for its server on loopback."""

import gzip
import json
import math
import subprocess
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest

from sweepjob.metrics.printout import Printout
from tests.support.collecting import collecting, curve
from tests.support.frameworks import variables_of
from tests.support.recording_server import recording_server
from tests.support.waiting import eventually


def answer_as_wandb(request):
    run = {"id": "r", "name": "r", "displayName": "r", "project": {"id": "p", "name": "p", "entity": {"name": "me"}}}
    data = {"viewer": {"id": "me", "entity": "me", "username": "me", "flags": "{}", "teams": {"edges": []}}}
    data |= {"upsertBucket": {"bucket": run}, "createRunFiles": {"runID": "r", "uploadHeaders": [], "files": []}}
    return 200, {"data": data}


@pytest.fixture(autouse=True)
def server():
    """The only one that the client is told of, as `wandb login --host` would."""
    with recording_server(answer_as_wandb) as server:
        Path("home/.config/wandb").mkdir(parents=True)
        Path("home/.config/wandb/settings").write_text(f"[default]\nbase_url = {server.url}\n")
        yield server


@contextmanager
def training(script, primary_metric="accuracy", variables=None, **settings):
    """Gives the collector and the trainer."""
    own = variables_of("wandb")
    del own["WANDB_MODE"]
    own |= variables or {}
    with (
        Path("log").open("wb") as log,
        Path("log").open("rb") as printed,
        collecting(Path.cwd(), "wandb", primary_metric, own, None, Printout(printed.fileno()), **settings) as collector,
        subprocess.Popen(
            ["python", "-c", "import os, sys, time, wandb\n" + textwrap.dedent(script)],
            env=own | collector.environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        ) as trainer,
    ):
        yield collector, trainer


def train(*arguments, **options):
    with training(*arguments, **options) as (collector, trainer):
        assert trainer.wait(120) == 0, Path("log").read_text()
        return collector.close(killed=False), collector.notes


def await_curve(collector, expected):
    reports = []
    eventually(lambda: reports.extend(collector.poll()) or curve(reports) == expected, interval=0.01)


def test_a_script_without_a_key_gives_the_rows_that_wandb_would_show(server):
    script = """
        import numpy
        wandb.login()
        run = wandb.init(project="digits")
        wandb.log({"loss": 3}, commit=False)
        wandb.log({"val": {"acc": 0.1}, "weights": wandb.Histogram([1, 2]), "page": wandb.Html("<p>"), "text": "a"})
        wandb.log({"val": {"acc": numpy.float32("nan")}, "table": wandb.Table(["a"], [[1]]), "done": False})
        wandb.log({"val": {"acc": 0.2}}, step=10)
        wandb.log({"val": {"acc": 0.3}, "loss": -numpy.inf, "all": [0.5] * 300_000}, step=10, commit=True)
        wandb.log({"val": {"acc": 0.9}}, step=5)
        wandb.define_metric("val*", step_metric="epoch")
        wandb.log({"epoch": 70}, step=11)
        wandb.log({"val": {"acc": 0.4}}, step=12)
        run.summary["test"] = {"acc": 0.5}
    """
    reports, notes = train(script, "val.acc")

    assert math.isnan(reports.pop(1).values["val.acc"])
    assert reports == [
        ({"loss": 3, "val.acc": 0.1}, None),
        ({"val.acc": 0.3, "loss": -math.inf}, 10),
        ({"epoch": 70}, 70),
        ({"val.acc": 0.4, "epoch": 70}, 70),
        ({"test/acc": 0.5}, None),
    ]
    assert (notes, server.requests) == ((), [])
    assert list(Path("output/wandb").glob("offline-run-*/*.wandb"))


def test_runs_are_folds_wherever_the_script_puts_them_even_if_wandb_was_disabled():
    script = """
        for fold, folder in enumerate([None, ".", "logs/of mine"]):
            with wandb.init(dir=folder) as run:
                run.log({"accuracy": fold})
                run.log({"accuracy": fold + 0.5})
    """
    reports, notes = train(script, variables={"WANDB_MODE": "disabled", "WANDB_DIR": "mine"}, has_folds=True)

    assert (curve(reports), notes) == ([0, 0.5, 1, 1.5, 2, 2.5], ())
    assert [report.step for report in reports] == [1, 2] * 3
    assert Path("mine/wandb").is_dir()


def test_rank_0_counts_though_it_is_slower_and_is_killed():
    script = """
        import multiprocessing
        processes = multiprocessing.get_context("fork")
        def train(rank, barrier):
            time.sleep(0 if rank else 0.5)
            run = wandb.init(group="ranks")
            barrier.wait()
            time.sleep(0 if rank else 0.5)
            for epoch in (1, 2):
                run.log({"accuracy": epoch + 10 * rank})
            time.sleep(120)
        barrier = processes.Barrier(2)
        ranks = [processes.Process(target=train, args=(rank, barrier)) for rank in (0, 1)]
        for rank in ranks:
            rank.start()
        sys.stdin.read()
        for rank in ranks:
            rank.kill()
    """
    with training(script) as (collector, trainer):
        await_curve(collector, [1, 2])
        trainer.communicate()
        assert collector.close(killed=True) == []
        assert ["only one counted" in note for note in collector.notes] == [True]


def test_the_users_server_gets_the_rows_too(server):
    script = """
        with wandb.init(project="p") as run:
            run.log({"accuracy": 0.5})
            sys.stdin.read()
    """
    Path("home/.netrc").write_text(f"machine {server.url.removeprefix('http://')} login user password {'1' * 40}\n")
    Path("home/.netrc").chmod(0o600)
    with training(script) as (collector, trainer):
        await_curve(collector, [0.5])
        trainer.communicate(timeout=60)

    assert trainer.returncode == 0, Path("log").read_text()
    bodies = (each.body for each in server.requests if each.path.endswith("/file_stream"))
    streams = [json.loads(gzip.decompress(body) if body.startswith(b"\x1f") else body) for body in bodies]
    [[row]] = [
        each["files"]["wandb-history.jsonl"]["content"] for each in streams if "wandb-history.jsonl" in str(each)
    ]
    assert json.loads(row)["accuracy"] == 0.5
