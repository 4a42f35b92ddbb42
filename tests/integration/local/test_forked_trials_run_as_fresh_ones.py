import gzip
import json
import os
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.local_sweeps import manifest, phases, run
from tests.support.trainers import oldest_python  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="trials are forked only on Linux")

LIBRARY = "import os\nloaded_by = os.getpid()\n"
OWN_GENERATORS = "generators = [kind(seed) for kind in all for seed in (None, 1)]"
SAYS_IF_PRELOADED = "import os, library, sweepjob\nsweepjob.log(accuracy=library.loaded_by != os.getpid())\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(folder))

    def write(name, text=""):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

    write("library.py", LIBRARY)
    return write


def sweep_of(script, *, command=(sys.executable, "train.py"), env=None, **spec):
    Path("train.py").write_text(textwrap.dedent(script))
    variables = [{"name": name, "value": value} for name, value in (env or {}).items()]
    container = {"command": list(command), "env": variables}
    fields = {"limits": {"maxConcurrentTrials": 1}, "trial": {"arguments": "flags"}} | spec
    return run(manifest(container=container, **fields), restart=True)


def scores(result):
    return [trial.status.score for trial in result.trials]


def logs(result):
    return [trial.status.log_tail for trial in result.trials]


@pytest.mark.parametrize("words", [["train.py"], ["-u", "-W", "ignore", "./train.py"], ["-m", "train"]])
@pytest.mark.parametrize("is_oldest", [False, True])
def test_a_script_sees_no_difference(install, words, is_oldest, oldest_python):
    script = """
        import json, multiprocessing, os, signal, sys, library, sweepjob
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                doubled = pool.apply(abs, [-2])
            print(json.dumps([
                sys.argv, sys.path, __file__, __spec__ and __spec__.name, os.getcwd(), doubled, sys.stdin.read(),
                os.environ["SWEEP_PARAM_X"], sorted(os.environ), sys.stdout.write_through,
                [repr(signal.getsignal(number)) for number in range(1, 32)][:15],
                sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
            ]), file=open(os.environ["SWEEP_OUTPUT_DIR"] + "/seen", "w"))
            sweepjob.log(accuracy=library.loaded_by != os.getpid())
    """
    command, seen = [oldest_python if is_oldest else sys.executable, *words], {}
    for switch in "01":
        result = sweep_of(script, command=command, env={"SWEEP_PRELOAD": switch}, values=[1, 2])
        assert scores(result)[1] == int(switch), logs(result)
        seen[switch] = json.loads(Path(result.trials[1].status.outputs, "seen").read_text())

    assert seen["0"] == seen["1"]


@pytest.mark.parametrize(
    "ending",
    ["raise ValueError('bad')", "sys.exit('because')", "sys.exit(259)", "os.kill(os.getpid(), 11)", "def broken(:"],
)
def test_a_script_ends_in_the_same_way(install, ending):
    script = f"import atexit, os, sys, library\natexit.register(print, 'leaving')\n{ending}\n"
    fresh, forked = (sweep_of(script, env={"SWEEP_PRELOAD": switch}).trials[-1].status for switch in "01")

    assert (forked.exit_code, forked.log_tail) == (fresh.exit_code, fresh.log_tail)


def test_what_a_script_leaves_open_or_running_is_finished(install):
    script = """
        import gzip, os, threading, time, library, sweepjob
        os.chdir(os.environ["SWEEP_OUTPUT_DIR"])
        zipped, library.held = gzip.open("zipped", "wt"), open("held", "w")
        zipped.write("all of it"), library.held.write("this too")
        threading.Timer(0.1, lambda: sweepjob.log(accuracy=library.loaded_by != os.getpid())).start()
    """
    last = sweep_of(script).trials[-1].status

    assert last.score == 1
    assert gzip.decompress(Path(last.outputs, "zipped").read_bytes()) == b"all of it"
    assert Path(last.outputs, "held").read_text() == "this too"


def test_each_trial_has_its_own_random_state_and_a_seed_gives_the_same_numbers():
    script = """
        import random, numpy, sweepjob
        unseeded = random.random(), numpy.random.rand()
        numpy.random.seed(1)
        print(*unseeded)
        sweepjob.log(accuracy=(numpy.random.rand(300, 300) @ numpy.ones(300)).sum())
    """
    result = sweep_of(script, env={"OPENBLAS_NUM_THREADS": "2"})

    assert result.sweep.status.preloading.startswith("Trials start with numpy")
    assert len(set(" ".join(logs(result)).split())) == 6
    assert len(set(scores(result))) == 1


@pytest.mark.parametrize(
    ("deed", "cause"),
    [
        ("os.environ.get('SWEEP_PARAM_X')", "reads $SWEEP_PARAM_X"),
        ("os.getenv('RATE')", "reads $RATE"),
        ("import sys; sys.argv[1:]", "reads the command's arguments"),
        ("os.path.abspath('runs')", "reads the working folder"),
        ("import random; random.seed(0)", "draws or seeds random numbers"),
        ("import numpy; numpy.random.seed(0)", "draws or seeds random numbers"),
        ("import tempfile; folder = tempfile.TemporaryDirectory()", "makes a temporary folder"),
        ("import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()", "starts a thread"),
        ("file = open(__file__)", "library.py open"),
        ("'SWEEP_TRIAL' in os.environ or os.abort()", "crashes or hangs"),
    ],
)
def test_a_library_whose_import_leaves_a_trace_is_left_to_each_trial(install, deed, cause):
    install("harmless.py", LIBRARY)
    install("library.py", f"{LIBRARY}import harmless\n{deed}")
    script = SAYS_IF_PRELOADED + "print(library.harmless.loaded_by != os.getpid())"

    result = sweep_of(script, env={"RATE": "${{parameters.x}}"}, workers={"count": 1, "trialsEach": 1})

    assert scores(result) == [0, 0, 0]
    assert cause in result.sweep.status.preloading
    assert logs(result)[-1] == ("False\n" if "crash" in cause else "True\n")


@pytest.mark.parametrize("place", ["project", "installed"])
def test_the_users_own_code_is_never_preloaded(install, place):
    if place == "project":
        Path("library.py").write_text(LIBRARY)
    else:
        install("library-1.dist-info/direct_url.json", '{"url": "file:///project", "dir_info": {}}')
        install("library-1.dist-info/INSTALLER", "pip")
        install("library-1.dist-info/RECORD", "library.py,,")

    assert scores(sweep_of(SAYS_IF_PRELOADED)) == [0, 0, 0]


@pytest.mark.parametrize("choice", ["if x == '1': load()", "{'1': load}.get(x, print)()"])
def test_a_library_that_only_some_trials_import_is_not_forced_on_the_others(install, choice):
    script = f"""
        import os, sys, sweepjob
        x = os.environ["SWEEP_PARAM_X"]
        def load():
            import library
        {choice}
        sweepjob.log(accuracy="library" in sys.modules)
    """
    assert scores(sweep_of(script)) == [1, 0, 0]


@pytest.mark.parametrize(
    ("before", "deed"),
    [
        (
            "import logging; logging.basicConfig(level=10)",
            "import logging; logging.basicConfig(); x = logging.root.level",
        ),
        ("os.chdir(os.environ['SWEEP_OUTPUT_DIR'])", "x = os.path.basename(os.path.dirname(os.getcwd()))"),
        ("import package; os.environ['MODE'] = sys.argv[1][4:]", "x = os.environ['MODE']"),
    ],
)
def test_what_a_script_does_before_an_import_reaches_the_library(install, before, deed):
    install("package/__init__.py")
    install("package/part.py", f"import os\n{deed}")
    script = f"import os, sys, sweepjob\n{before}\nimport package.part\nsweepjob.log(accuracy=package.part.x)"
    fresh, forked = (scores(sweep_of(script, env={"SWEEP_PRELOAD": switch})) for switch in "01")

    assert forked == fresh != [None] * 3


def test_a_librarys_own_generators_stay_as_it_made_them(install):
    install("library.py", "import random, numpy\nall = random.Random, numpy.random.default_rng\n" + OWN_GENERATORS)
    result = sweep_of("import library\nprint(*(each.random() for each in library.generators))")

    columns = zip(*map(str.split, logs(result)), strict=True)
    assert [len(set(column)) for column in columns] == [3, 1, 3, 1]
    assert result.sweep.status.preloading.startswith("Trials start with library")


def test_a_variable_that_the_script_sets_before_an_import_reaches_the_library(install):
    install("library.py", f"{LIBRARY}backend = os.environ.get('BACKEND')\nos.environ['FROM_LIBRARY'] = 'yes'")
    script = f"import os\nos.environ['BACKEND'] = 'torch'\n{SAYS_IF_PRELOADED}"

    result = sweep_of(script + "print(library.backend, os.environ['FROM_LIBRARY'])")

    assert (scores(result), set(logs(result))) == ([0, 1, 1], {"torch yes\n"})


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        ("os.environ['BACKEND'] = x", "sets $BACKEND differently"),
        ("sys.path.insert(0, x)", "your own module library"),
    ],
)
def test_a_trial_that_would_import_otherwise_starts_fresh_at_no_charge(install, before, cause):
    install("library.py", "import os\nvalue = os.environ.get('BACKEND', 1)")
    for folder in ("2", "3"):
        Path(folder).mkdir()
        Path(folder, "library.py").write_text(f"value = {folder}")
    script = f"import os, sys\nx = os.environ['SWEEP_PARAM_X']\n{before}\nimport library, sweepjob\n"

    result = sweep_of(script + "sweepjob.log(accuracy=library.value)")

    assert scores(result) == [1, 2, 3]
    assert [(trial.status.attempt, trial.status.failures) for trial in result.trials] == [(1, 0), (2, 0), (1, 0)]
    assert cause in result.sweep.status.preloading


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"env": {"OMP_NUM_THREADS": "${{parameters.x}}"}}, "$OMP_NUM_THREADS differs between trials"),
        ({"command": ["env", sys.executable, "train.py"]}, "the command is not"),
    ],
)
def test_the_status_says_why_trials_start_fresh(install, options, cause):
    result = sweep_of(SAYS_IF_PRELOADED, **options)

    assert scores(result) == [0, 0, 0]
    assert cause in result.sweep.status.preloading


def test_trials_go_on_if_the_process_that_they_are_forked_from_is_killed(install):
    script = f"""{SAYS_IF_PRELOADED}
if os.environ["SWEEP_PARAM_X"] == "2":
    os.kill(library.loaded_by, 9)
"""
    result = sweep_of(script)

    assert (phases(result), scores(result)) == (["Succeeded"] * 3, [1, 1, 0])
    assert "has ended" in result.sweep.status.preloading


def test_nothing_of_a_forked_trial_or_of_the_server_outlives_the_run(install):
    script = f"""{SAYS_IF_PRELOADED}
import subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
print(os.getpid(), child.pid, library.loaded_by)
time.sleep(600 if os.environ["SWEEP_PARAM_X"] == "3" else 0)
"""
    result = sweep_of(script, limits={"maxConcurrentTrials": 1, "trialTimeout": "5s"})

    assert phases(result)[-1] == "Stopped"
    assert not any(os.access(f"/proc/{pid}/cwd", os.F_OK) for pid in " ".join(logs(result)).split())
