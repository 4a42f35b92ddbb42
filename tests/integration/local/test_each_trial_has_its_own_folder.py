import os
import shutil
import sys
from pathlib import Path

import pytest

import sweepjob
from sweepjob.process.folders import Mirror, Rewritten
from tests.support.local_sweeps import UNTIL_RELEASED, downloaded, files_in, manifest, phases, run, running
from tests.support.waiting import eventually

LARGE = 2**21


def put(name, content="old"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)


def attempts(result):
    return [(trial.status.attempt, trial.status.failures) for trial in result.trials]


@pytest.fixture
def mirror(own_folder, tmp_path_factory):
    return lambda *private: Mirror(own_folder, tmp_path_factory.mktemp("scratch") / "work", Rewritten(), private)


@pytest.mark.parametrize("fields", [{}, {"workers": {"count": 1, "trialsEach": 2}}])
def test_a_trial_reads_the_project_and_all_that_it_writes_is_its_own(fields):
    put("../data/large", "7")
    put("checkpoints/last")
    put(".hidden/untouched")
    before = files_in(".")
    script = '[ "`cat checkpoints/*`" = old ] && echo $X | tee checkpoints/last .hidden/new top "$SWEEP_OUTPUT_DIR/a"'

    result = run(manifest(script + " && report $((X * `cat ../data/large`))", **fields))

    assert (phases(result), result.best_score) == (["Succeeded"] * 3, 21)
    assert files_in(".") == before
    assert downloaded() == dict.fromkeys(["checkpoints/last", ".hidden/new", "top", "a"], "3\n")
    assert files_in(result.trials[0].status.outputs) == dict.fromkeys(downloaded(), "1\n")


@pytest.mark.parametrize("folder", ["outputs", "lightning_logs", ".checkpoints", "runs/detect"])
def test_a_folder_with_hundreds_of_earlier_runs_is_the_trials_own_too(folder):
    for number in range(400):
        put(f"{folder}/{number}/first/model")
    put(f"{folder}/today/first/model")
    os.utime(f"{folder}/today")
    script = f"cd {folder}; mkdir new today/new && cat 7/first/model && echo $X | tee new/a today/new/a; report $X"

    assert attempts(run(manifest(script))) == [(1, 0)] * 3
    assert downloaded() == {f"{folder}/new/a": "3\n", f"{folder}/today/new/a": "3\n"}
    assert not list(Path(folder).rglob("new"))


@pytest.mark.parametrize("name", ["best.dat", "archive/0/best.dat"])
def test_what_trials_turn_out_to_share_is_their_own_from_then_on(name):
    put(name, "0" * LARGE)
    for number in range(1100):
        put(f"archive/{number}.txt")
    script = f"sleep 0.05; yes $X | head -c {LARGE} > {name}; sleep 0.3; report `head -1 {name}`"

    run(manifest(script, limits={"maxTotalTrials": 2, "maxConcurrentTrials": 2}))
    result = run(manifest(script, limits={"maxTotalTrials": 3}))

    assert [trial.status.score for trial in result.trials] == [1, 2, 3]
    assert attempts(result) == [(2, 0), (2, 0), (1, 0)]
    assert list(downloaded()) == [name]


def test_what_a_neighbour_writes_by_its_full_path_makes_no_trial_run_again():
    grows = f"mkdir $PROJECT/runs; head -c {LARGE} /dev/zero > $PROJECT/runs/events; touch $PROJECT/begun; "
    grows += "until [ -e $PROJECT/done ]; do echo >> $PROJECT/runs/events; sleep 0.02; done"
    waits = "until [ -e $PROJECT/begun ]; do sleep 0.02; done"
    script = f"case $X in 1) {grows};; 2) {waits};; 3) sleep 0.2; touch $PROJECT/done;; esac; report $X"

    assert attempts(run(manifest(script))) == [(1, 0)] * 3


def test_the_model_of_a_run_by_hand_is_not_overwritten():
    put("out/model.safetensors", "0" * LARGE)

    assert attempts(run(manifest("echo $X > out/model.safetensors; report $X"))) == [(1, 0)] * 3
    assert Path("out/model.safetensors").stat().st_size == LARGE


def test_large_data_is_linked_and_a_walk_finds_all_of_it(own_folder, mirror):
    put("weights.npy", "0" * LARGE)
    for number in range(1500):
        put(f"images/{number % 10}/{number}.png")
    for number in range(600):
        put(f"sounds/{number % 10}/{number}.wav")

    folder = mirror().folder

    assert [(folder / name).readlink().parent for name in ("weights.npy", "images")] == [own_folder] * 2
    assert [len(list((folder / name).rglob("*.*"))) for name in ("images", "sounds")] == [1500, 600]


def test_a_path_that_is_kept_is_never_a_link(mirror):
    put("../elsewhere/old")
    Path("linked").symlink_to("../elsewhere")
    put("weights.npy", "0" * LARGE)
    for number in range(1100):
        put(f"deep/wide/{number}")

    made = mirror("linked", "weights.npy", "deep/wide")

    assert not any((made.folder / name).is_symlink() for name in ("linked", "weights.npy", "deep", "deep/wide"))
    put(made.folder / "linked/new")
    made.tidy()
    assert list(files_in(made.folder)) == ["linked/new"]


def test_tidying_never_reaches_the_project_through_a_link(own_folder, mirror):
    put("conf/deep/model.yaml")
    made = mirror()
    shutil.rmtree(made.folder / "conf")
    (made.folder / "conf").symlink_to(own_folder / "conf")

    made.tidy()

    assert files_in(".") == {"conf/deep/model.yaml": "old"}


def test_a_script_that_writes_beside_itself_writes_to_its_own_folder():
    put("package/saving.py", "import pathlib\nROOT = pathlib.Path(__file__).resolve().parent.parent")
    put("train.py", "import sweepjob, package.saving as s\n(s.ROOT / 'model').touch()\nsweepjob.log(accuracy=1)")

    run(manifest(container={"command": [sys.executable, "train.py"]}))

    assert (list(downloaded()), Path("model").exists()) == (["model"], False)


def test_nothing_is_lost_to_a_name_that_is_taken_or_above_the_working_folder():
    script = 'mkdir a "$SWEEP_OUTPUT_DIR/a"; echo 1 > "$SWEEP_OUTPUT_DIR/a/m.pt"; echo 2 | tee a/m.pt a/n ../up'

    run(manifest(script + "; report 1", [1]))

    assert downloaded() == {"a/m.pt": "1\n", "a/m-2.pt": "2\n", "a/n": "2\n"}
    assert [path.name for path in Path(".sweepjob").rglob("up")] == ["up"]


@pytest.mark.parametrize(("resumes", "seen"), [(True, "1\n2\n"), (False, "2\n")])
def test_after_a_kill_only_a_trial_that_resumes_finds_its_files_again(own_folder, resumes, seen):
    put("checkpoints/README")
    script = "echo $SWEEP_ATTEMPT | tee -a checkpoints/last ../up; report `wc -l < ../up`; "
    script += f"touch $PROJECT/ready; {UNTIL_RELEASED}"
    sweep = manifest(script, [1], trial={"resumes": resumes})
    with running(sweep):
        eventually(Path("ready").exists)
        assert downloaded(0) == {"checkpoints/last": "1\n"}
    Path("release").touch()

    assert downloaded(0) == {"checkpoints/last": "1\n"}
    assert run(sweep).best_score == seen.count("\n")
    assert downloaded() == {"checkpoints/last": seen}
    assert len(list(Path(".sweepjob").rglob("last"))) == (1 if resumes else 2)


def test_a_warm_start_resumes_from_what_its_parent_wrote_in_its_working_folder():
    parent = run(manifest("echo $X > checkpoint; report $X", name="parent"))
    warm_start = {"parents": ["parent"], "resumeTrials": [parent.best_trial.metadata.name]}
    script = 'report 1`cat "$SWEEP_RESUME_FROM/checkpoint"`'

    assert run(manifest(script, warmStart=warm_start, sampling={"algorithm": "grid"})).best_score == 13


def test_trials_can_be_run_in_the_project_itself():
    run(manifest("touch $X; report $X", container={"env": [{"name": "SWEEP_OWN_FOLDER", "value": "0"}]}))

    assert (sorted(files_in(".")), downloaded()) == (["1", "2", "3"], {})
    assert sweepjob.get("sweep").status().phase == "Succeeded"
