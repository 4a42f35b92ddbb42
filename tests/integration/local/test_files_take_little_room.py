import os
import signal
from itertools import count
from pathlib import Path

import pytest

import sweepjob
from sweepjob import SweepError
from sweepjob.api.ranking import Standing
from sweepjob.api.trial import TrialPhase
from sweepjob.local.files import TrialFiles
from sweepjob.local.housekeeping import Housekeeper
from sweepjob.local.store import Store
from sweepjob.process.folders import Rewritten
from tests.support.local_sweeps import UNTIL_RELEASED, downloaded, files_in, manifest, phases, run, running
from tests.support.waiting import eventually

SAVING = "echo $X > model; echo trained; report $X"


def holders():
    return sorted({int(path.read_text()) for path in Path(".sweepjob").rglob("model")})


def keeping(number, script=SAVING, values=(3, 1, 5, 2, 4), **fields):
    return manifest(script, values, trial={"outputs": {"keep": number}}, **fields)


def test_all_files_stay_unless_a_number_is_given(caplog):
    run(manifest(SAVING, range(5), trial={"outputs": {"size": "20Gi"}}))

    assert holders() == [0, 1, 2, 3, 4]
    assert "size: is for a cluster. On this machine, all trials' files stay" in caplog.text


def test_only_the_best_trials_files_stay_but_every_log_does():
    run(keeping(2, SAVING + "; [ $X != 5 ]"))

    assert (holders(), downloaded()) == ([3, 4], {"model": "4\n"})
    assert b"".join(sweepjob.get("sweep").logs(1)) == b"trained\n"
    with pytest.raises(SweepError, match="only the best trials' stay"):
        downloaded(1)


def test_an_unfinished_trial_keeps_its_files_and_displaces_no_other():
    sweep = keeping(1, f"{SAVING}; if [ $X = 5 ]; then {UNTIL_RELEASED} fi")
    with running(sweep) as process:
        eventually(lambda: Path(".sweepjob/sweep/sweep.db").exists())
        eventually(lambda: sweepjob.get("sweep").status().trials.succeeded == 4)
        process.terminate()
        process.wait()
    assert downloaded(4) | {"running": downloaded(2)} == {"model": "4\n", "running": {"model": "5\n"}}

    Path("release").touch()
    run(sweep)
    assert holders() == [5]


def test_removing_follows_no_link():
    Path("mine").mkdir()
    Path("mine/precious").touch()

    run(keeping(0, "ln -s $PROJECT/mine link; " + SAVING))

    assert (holders(), Path("mine/precious").exists()) == ([], True)


def test_a_trial_whose_files_are_gone_is_not_resumed_from_nothing():
    parent = run(keeping(1, name="parent"))
    warm_start = {"parents": ["parent"], "resumeTrials": [parent.trials[0].metadata.name]}

    [trial] = run(manifest(values=(3, 1, 5, 2, 4), warmStart=warm_start, sampling={"algorithm": "grid"})).trials

    assert (trial.status.phase, "have been removed" in trial.status.message) == ("Failed", True)


def test_a_dataset_that_every_trial_downloads_is_kept_once(caplog):
    script = "mkdir data; head -c 11000000 /dev/zero > data/set; yes $X | head -c 9000 > weights; report $X"

    assert phases(run(manifest(script, range(6)))) == ["Succeeded"] * 6

    inodes = [{path.stat().st_ino for path in Path(".sweepjob").rglob(name)} for name in ("set", "weights")]
    assert list(map(len, inodes)) == [1, 6]
    assert caplog.text.count("trials write the same 11 MB to 'data'") == 1


def test_a_trial_that_runs_again_does_not_write_to_the_files_that_it_shared(own_folder):
    run(manifest("yes | head -c 9000 > same; report $X", [1, 2]))
    files = TrialFiles(Store(own_folder, "sweep"), 0)
    assert (files.outputs / "same").stat().st_nlink == 2

    (files.open(2, Rewritten(), (), resumes=True).folder / "same").write_text("new")

    assert len(downloaded(1)["same"]) == 9000


def killed_at(step, action):
    """Whether SIGKILL came before the action's end. It comes before the call with that number that changes the disk."""
    if not (child := os.fork()):
        calls = count()
        for name in ("rename", "replace", "unlink", "rmdir", "mkdir", "symlink"):

            def call(*arguments, plain=getattr(os, name), **options):  # noqa: B008
                if next(calls) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return plain(*arguments, **options)

            setattr(os, name, call)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_of_gathering_or_resuming_loses_nothing(own_folder, monkeypatch):
    monkeypatch.setattr("sweepjob.process.folders._LEVELS_ABOVE", 0)
    project = {"checkpoints/old": "theirs", "conf": "theirs"}
    written = {"checkpoints/old": "1", "checkpoints/new": "2", "both/working": "3", "top": "4"}
    put_all(own_folder, project)
    for step in count():
        files = TrialFiles(Store(own_folder, "sweep"), step)
        put_all(files.open(1, Rewritten(), (), resumes=True).folder, written)
        put_all(files.outputs, {"both/output": "5"})

        was_killed = killed_at(step, lambda files=files: files.open(2, Rewritten(), (), resumes=True))

        assert {name: path.read_text() for name, path in files.content() if path.is_file()} == written | {
            "both/output": "5"
        }
        assert files_in(files.open(3, Rewritten(), (), resumes=True).folder) == project | written
        assert (files_in(files.outputs), files_in(own_folder)) == ({"both/output": "5"}, project)
        if not was_killed:
            break
    assert step > 20


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_of_removing_leaves_a_folder_whole_or_gone(own_folder):
    for step in count():
        sweep = keeping(1, "echo $X | tee model other; report $X", [2], name=f"sweep-{step}")
        run(sweep)
        store, written = Store(own_folder, f"sweep-{step}"), {"model": "1", "other": "1"}
        loser = store.outputs(1)
        loser.parent.mkdir()
        put_all(loser, written)

        def tend(store=store):
            housekeeper = Housekeeper(store.sweep().spec, store)
            housekeeper.tend(lambda index: Standing(TrialPhase.SUCCEEDED, -index, index))
            housekeeper.close(is_hurried=False)

        was_killed = killed_at(step, tend)

        assert not loser.exists() or files_in(loser) == written
        tend()
        assert [path.read_text() for path in store.path.rglob("other")] == ["2\n"]
        if not was_killed:
            break
    assert step > 4


def put_all(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
