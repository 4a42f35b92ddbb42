import gzip
import io
import json
import tracemalloc
from pathlib import Path

import pytest

import sweepjob
from sweepjob.client import export_file
from sweepjob.client.export_file import Files
from sweepjob.local.store import Store
from tests.support.local_sweeps import UNTIL_RELEASED, cli, downloaded, killed, manifest, phases, run, running
from tests.support.waiting import eventually

COUNTING = "echo $X >> $PROJECT/ran; report $X"


@pytest.fixture
def other():
    Path("other").mkdir()
    return Path("other").resolve()


def exported(name="sweep"):
    assert cli("export", name, "--folder", ".", "--to", "export.json").exit_code == 0
    return Path("export.json").read_bytes()


def results(result):
    return [(each.metadata.name, each.spec, each.status.model_copy(update={"outputs": None})) for each in result.trials]


def test_a_sweep_comes_back_as_it_was_and_continues_where_it_stood(other):
    before = run(manifest(COUNTING, limits={"maxTotalTrials": 2}))
    export = cli("export", "sweep").stdout_bytes

    assert [trial["status"]["score"] for trial in json.loads(export)["trials"]] == [1, 2]
    assert cli("import", "-", "--folder", other, input=export).stdout == f"sweep imported into {other}, with 2 trials\n"
    after = sweepjob.get("sweep", folder=other).wait()
    assert results(after) == results(before)
    assert (after.sweep.spec, after.sweep.status.reason) == (before.sweep.spec, "MaxTrialsReached")
    assert after.sweep.status.best_trial == before.sweep.status.best_trial.model_copy(update={"outputs": None})

    assert run(manifest(COUNTING, limits={"maxTotalTrials": 3}), other).best_score == 3
    assert Path("ran").read_text().split()[2:] == ["3"]


def test_it_can_take_another_name_and_be_a_parent():
    run(manifest())
    sweepjob.export_sweep(sweepjob.get("sweep"), stream := io.BytesIO())

    copy = sweepjob.import_sweep(io.BytesIO(stream.getvalue()), name="copy")

    assert copy.trial().metadata.name.startswith("copy-")
    child = run(
        manifest(values=[1, 2, 3, 4], name="child", sampling={"algorithm": "grid"}, warmStart={"parents": ["copy"]})
    )
    assert [trial.spec.parameters for trial in child.trials] == [{"x": 4}]


def test_a_trial_whose_files_stayed_behind_is_not_resumed(other):
    name = run(manifest()).best_trial.metadata.name
    exported()
    sweepjob.import_sweep("export.json", folder=other)

    with pytest.raises(sweepjob.ManifestError, match=f"{name} has no files here to resume from"):
        run(manifest(name="child", warmStart={"parents": ["sweep"], "resumeTrials": [name]}), other)


def test_a_running_sweep_is_exported_with_its_clocks_stopped(other):
    sweep = manifest(f"report $X; [ $X = 1 ] || {{ {UNTIL_RELEASED} }}", values=[1, 2])
    with running(sweep):
        eventually(Store(Path.cwd(), "sweep").exists)
        eventually(lambda: phases(sweepjob.get("sweep").result()) == ["Succeeded", "Running"])
        eventually(lambda: sweepjob.get("sweep").trial(1).status.score)
        exported()

    moved = sweepjob.import_sweep("export.json", folder=other)

    status, trial = moved.status(), moved.trial(1).status
    assert (status.reason, status.trials.running, status.trials.pending) == ("Interrupted", 0, 1)
    assert (status.active_since, status.best_trial.phase) == (None, "Pending")
    assert (trial.attempt, trial.failures, [span.end is None for span in trial.spans]) == (2, 0, [False])
    Path("release").touch()
    assert phases(run(sweep, other)) == ["Succeeded", "Succeeded"]


@pytest.mark.parametrize(("files", "holders"), [("all", [0, 1, 2]), ("best", [2])])
def test_trials_files_come_along_on_request(other, files, holders):
    script = 'mkdir -p a/empty; yes $X | head -c 2500000 > a/model; ln -s a/model last; echo $X > "$SWEEP_OUTPUT_DIR/é"'
    run(manifest(script + "; report $X"))
    assert "files" not in json.loads(exported())

    export = cli("export", "sweep", "--files", files).stdout_bytes
    assert [each["trial"] for each in json.loads(export)["files"] if "trial" in each] == holders
    assert "checksum" in cli("import", "-", "--folder", other, input=export.replace(b'"tar":"', b'"tar":"!')).stderr
    assert cli("import", "-", "--folder", other, input=export).exit_code == 0

    result = sweepjob.get("sweep", folder=other).result()
    assert [trial.spec.index for trial in result.trials if trial.status.outputs] == holders
    assert all(downloaded(index, folder=other) == downloaded(index, folder=".") for index in holders)
    best = Path(result.sweep.status.best_trial.outputs)
    assert (best.is_relative_to(other), (best / "last").is_symlink(), (best / "a/empty").is_dir()) == (True,) * 3


def test_a_trial_that_was_running_resumes_from_its_checkpoint_elsewhere(other):
    script = f"mkdir -p a; echo $SWEEP_ATTEMPT >> a/last; touch $PROJECT/ready; report 1; {UNTIL_RELEASED}"
    sweep = manifest(script, [1], trial={"resumes": True})
    with running(sweep):
        eventually(Path("ready").exists)
        sweepjob.export_sweep(sweepjob.get("sweep"), "export.json", files="best")
    Path("release").touch()

    assert cli("import", "export.json", "--folder", other).stderr == ""
    run(sweep, other)

    assert downloaded(folder=other) == {"a/last": "1\n2\n"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [(Files(0, {"../up": "a"}, []), "not within the trial's folder"), (Files(0, {}, [b"no tar"]), "not arrive whole")],
)
def test_files_that_cannot_be_used_leave_no_sweep(other, files, cause):
    run(manifest(values=[1]))
    with export_file.read(io.BytesIO(exported()), "") as export:
        odd = b"".join(export_file.lines(export.job, None, export.trials(), [files]))

    assert cause in cli("import", "-", "--folder", other, input=odd).stderr
    assert not [*other.rglob("sweep.db"), *other.rglob("trials")]


def signed(whole, job=None, order=1):
    """With a checksum that is right."""
    with export_file.read(io.BytesIO(whole), "") as export:
        return b"".join(export_file.lines(export.job.model_copy(update=job), None, list(export.trials())[::order]))


DAMAGE = {
    "is empty": lambda whole: b"",
    "cut short": lambda whole: whole[:-100],
    "checksum does not match": lambda whole: whole.replace(b'"score":3', b'"score":4'),
    "reformatted": lambda whole: json.dumps(json.loads(whole), indent=2).encode(),
    "another encoding": lambda whole: whole.decode().encode("utf-16"),
    "more follows its end": lambda whole: whole * 2,
    "a later release": lambda whole: whole.replace(b'"version":1', b'"version":2'),
    "is compressed": gzip.compress,
    "a line of more than 4 MiB": lambda whole: whole[:100] + b"x" * 5_000_000,
    "more than 20,000 trials": lambda whole: whole[: whole.index(b'],"sha256')] + b",{}\n" * 20_000,
    "use `sweepjob submit`": lambda whole: json.dumps(manifest()).encode(),
    "is not a file that `sweepjob export` wrote": lambda whole: bytes(range(256)),
    "out of order": lambda whole: signed(whole, order=-1),
    "cannot use: kind": lambda whole: signed(whole, {"kind": "Later"}),
}


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_a_damaged_or_foreign_file_is_refused_with_the_cause(other):
    run(manifest())
    whole = exported()

    for cause, damage in DAMAGE.items():
        refused = cli("import", "-", "--folder", other, input=damage(whole))
        assert (refused.exit_code, cause in refused.stderr) == (1, True), (cause, refused.stderr)
    assert list(other.iterdir()) == []
    assert cli("import", "-", "--folder", other, input=whole.replace(b"\n", b"\r\n")).exit_code == 0


def test_no_part_of_an_export_passes_for_the_whole():
    run(manifest(values=[1]))
    whole = exported()

    for length in range(len(whole) - 1):
        with pytest.raises(sweepjob.SweepError), export_file.read(io.BytesIO(whole[:length]), "part"):
            pass


def test_an_existing_sweep_is_left_alone():
    before = run(manifest())
    exported()

    assert "already has a sweep 'sweep'" in cli("import", "export.json").stderr
    assert "metadata.name" in cli("import", "export.json", "--name", "../up").stderr
    assert sweepjob.get("sweep").result() == before
    assert before.best_trial.status.outputs in map(str, Path.cwd().glob(".sweepjob/sweep/trials/*/outputs"))


def test_with_a_cluster_at_hand_the_place_must_be_named(monkeypatch):
    Path("kubeconfig").touch()
    monkeypatch.setenv("KUBECONFIG", "kubeconfig")

    assert "add --cluster or --local" in cli("import", "export.json").stderr


def test_a_killed_command_leaves_nothing_that_could_be_taken_for_a_sweep(other):
    run(manifest("echo $X > model; report $X"))
    cli("export", "sweep", "--files", "all", "--to", "export.json")
    whole = Path("export.json").read_bytes()

    killed("sweepjob.client.export_file", "_json", 3, "export", "sweep", "--to", "export.json")
    killed("sweepjob.client.importing", "unpack", 2, "import", "export.json", "--folder", other)
    killed("sweepjob.local.store", "_json", 3, "import", "export.json", "--folder", other)

    assert Path("export.json").read_bytes() == whole
    assert Store.all_in(other) == []
    assert len(sweepjob.import_sweep("export.json", folder=other).result().trials) == 3
    assert downloaded(folder=other) == {"model": "3\n"}


def test_memory_does_not_grow_with_the_trials(other):
    trial = run(manifest(values=[1])).trials[0]
    trial = trial.model_copy(update={"status": trial.status.model_copy(update={"log_tail": "x" * 10_000})})
    store = Store(Path.cwd(), "sweep")
    copies = (trial.model_copy(update={"spec": trial.spec.model_copy(update={"index": n})}) for n in range(2000))
    store.save(store.sweep().status, copies, 0)
    export, import_ = sweepjob.export_sweep, sweepjob.import_sweep

    tracemalloc.start()
    export(sweepjob.get("sweep"), "export.json")
    import_("export.json", folder=other)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < Path("export.json").stat().st_size / 3
    assert len(Store(other, "sweep").standings()) == 2000
