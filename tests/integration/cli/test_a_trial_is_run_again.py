import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import sweepjob
from sweepjob.client.arguments import for_shell
from sweepjob.client.pinning import pinned_spec, read_values
from sweepjob.engine.executor import Attempt
from sweepjob.launch.launcher import Launcher
from sweepjob.manifest.admission import check_new_sweep
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.search.space import Space
from sweepjob.values.plain import as_applied
from tests.support import manifests
from tests.support.local_sweeps import cli, manifest, run

AWKWARD = [
    "a b",
    "it's",
    '"$(touch x)" `touch x`; touch x',
    "*",
    "~",
    "!!",
    "\\",
    "a\nb",
    "\x1b[2J\\n'",
    "=ls",
    "é\u202e",
]
SPACE = {
    "rate": {"type": "choice", "values": [0.5, 1.0]},
    "amp": {"type": "choice", "values": [True, False], "style": "switch"},
    "widths": {"type": "choice", "values": [[64, 32], [8]], "style": "spread"},
    "tag": {"type": "constant", "value": "a b"},
    "optimizer": {
        "type": "choice",
        "values": [
            {"name": "sgd", "momentum": {"type": "uniform", "min": 0, "max": 1}, "nesterov": True},
            {"name": "adam", "beta": {"type": "uniform", "min": 0, "max": 1}},
        ],
        "style": "negatable",
    },
}
CHOSEN = {"rate": 1, "amp": True, "widths": [64, 32], "optimizer": {"name": "sgd", "momentum": 1, "nesterov": True}}
FLAGS = "--amp --optimizer.momentum=1.0 --optimizer.name=sgd --optimizer.nesterov --rate=1.0 '--tag=a b' --widths 64 32"


def echoing(arguments):
    """A sweep of one trial, which writes down the arguments that it gets."""
    sweep = manifest(
        'printf "%s\\n" "$@" > $PROJECT/received; report 1',
        trial={"arguments": arguments},
        searchSpace=SPACE,
        sampling={"algorithm": "random", "initialParameters": [CHOSEN]},
        limits={"maxTotalTrials": 1},
    )
    sweep["spec"]["trial"]["template"]["spec"]["containers"][0]["command"].append("sh")
    return sweep


@pytest.mark.parametrize(("arguments", "output"), [("flags", "args"), ("hydra", "hydra")])
def test_best_prints_the_arguments_that_the_trial_got(arguments, output):
    run(echoing(arguments))

    received = Path("received").read_text().splitlines()
    assert shlex.split(cli("best", "sweep", "-o", output).stdout) == received
    assert sweepjob.get("sweep").arguments(form=output) == received


def test_what_is_printed_can_be_pasted_into_a_shell():
    line = for_shell(AWKWARD)
    echo = shlex.join([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"])

    assert line.isprintable()
    assert json.loads(subprocess.check_output(["bash", "-c", f"{echo} {line}"])) == AWKWARD
    assert not Path("x").exists()


def test_a_flag_that_would_be_a_guess_is_pointed_out():
    run(manifest("report 1", values=[True], trial={"arguments": "none"}))

    printed = cli("best", "sweep", "-o", "args")
    assert printed.stdout == "--x=true\n"
    assert "x has no style" in printed.stderr


def commands(texts, seeds=None, seed_parameter="seed", **container):
    """The arguments that the trials of a rerun get, as on a cluster."""
    trainer = {"name": "train", "command": ["train"]} | container
    source = parse_sweep(
        manifests.sweep(searchSpace=SPACE, trial={"template": {"spec": {"containers": [trainer]}}})
    ).spec
    spec = pinned_spec(source, CHOSEN | {"tag": "a b"}, read_values(source, texts), seeds, seed_parameter)
    job = parse_sweep({"spec": as_applied(spec)})
    check_sweep(job)
    check_new_sweep(job.spec, on_cluster=True)
    space = Space(job.spec.search_space)
    attempts = (Attempt("trial", 0, 1, space.normalize(each)) for each in job.spec.sampling.initial_parameters)
    return [shlex.join(Launcher(job.spec.trial, space).render(each, "/out")[1]["args"]) for each in attempts]


@pytest.mark.parametrize(
    ("name", "text", "before", "after"),
    [
        ("rate", "0.5", "rate=1.0", "rate=0.5"),
        ("rate", "1e-3", "rate=1.0", "rate=0.001"),
        ("amp", "false", "--amp ", ""),
        ("widths", "[1, 2, 3]", "64 32", "1 2 3"),
        ("tag", "007", "'--tag=a b'", "--tag=007"),
        ("optimizer.momentum", "2.0", "momentum=1.0", "momentum=2.0"),
        ("optimizer.nesterov", "false", "--optimizer.nesterov", "--no-optimizer.nesterov"),
        ("optimizer.name", "lion", "sgd", "lion"),
        ("epochs", "90", "--amp", "--amp --epochs=90"),
        ("decay", "1.0", "--amp", "--amp --decay=1.0"),
    ],
)
def test_an_override_changes_one_argument_and_no_other(name, text, before, after):
    assert commands({name: text}) == [FLAGS.replace(before, after)]


def test_a_template_may_still_name_the_other_branches():
    names = ("rate", "amp", "widths", "tag", "optimizer.name", "optimizer.momentum", "optimizer.beta")
    words = [f"--{name}=${{{{parameters.{name}}}}}" for name in names]
    source = parse_sweep(manifests.sweep(searchSpace=SPACE)).spec

    spec = pinned_spec(source, CHOSEN | {"tag": "a b"}, {"optimizer.momentum": 7}, None, "seed")

    spec["trial"] |= {"arguments": "none", "template": {"spec": {"containers": [{"name": "train", "args": words}]}}}
    check_sweep(parse_sweep({"spec": as_applied(spec)}))


def test_a_misspelt_name_is_pointed_out(caplog):
    commands({"optimizer.momentun": "0"})

    assert "is a new parameter. Did you mean optimizer.momentum?" in caplog.text


def test_a_sweep_that_began_without_styles_can_be_rerun():
    source = parse_sweep(manifests.sweep(searchSpace={"amp": {"type": "choice", "values": [True, False]}})).spec

    spec = parse_sweep({"spec": pinned_spec(source, {"amp": True}, {}, None, "seed")}).spec

    check_new_sweep(spec, on_cluster=True)
    assert spec.search_space["amp"].style == "value"


def test_seeds_leave_out_the_trials_own():
    expected = [FLAGS.replace("rate=1.0", f"rate={seed}.0") for seed in (2, 3)]

    assert commands({}, seeds=2, seed_parameter="rate") == expected


def test_a_rerun_trains_a_stopped_trial_to_its_end():
    script = "for step in 1 2 3; do report $X; [ $X = 9 -o -e $PROJECT/fast ] || sleep 5; done"
    policy = {"type": "bandit", "slackAmount": 0.1}
    stopped = run(manifest(script, values=[9, 1], earlyTermination=policy, limits={"maxConcurrentTrials": 1})).trials[1]
    Path("fast").touch()

    assert cli("rerun", "sweep", 1).exit_code == 0

    again = sweepjob.get("sweep-rerun-1").trial()
    assert stopped.status.phase == "Stopped"
    assert (again.spec.parameters, again.status.phase, again.status.intervals) == ({"x": 1}, "Succeeded", 3)
    assert sweepjob.rerun(sweepjob.get("sweep"), 1, quiet=True).name == "sweep-rerun-1-2"


def test_seeds_give_a_mean_and_a_deviation():
    run(manifest("report $(( X + ${SWEEP_PARAM_SEED:-0} ))", values=[1, 2], workers={"count": 1, "trialsEach": 2}))

    done = cli("rerun", "sweep", "--set", "x=10", "--seeds", 3, "--name", "seeds")

    assert done.stdout.endswith("accuracy over 3 of 3 seeds: mean 12, standard deviation 1\n")
    result = sweepjob.get("seeds").result()
    assert (result.final_scores, result.mean_score, result.score_deviation) == ([11, 12, 13], 12, 1)


def test_a_seed_that_the_script_ignores_is_pointed_out():
    run(manifest(values=[1], trial={"arguments": "none"}))

    assert "check that the script uses seed" in cli("rerun", "sweep", "--seeds", 2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "x"], "write 'x' as NAME=VALUE"),
        (["--set", "x=[1,"], "not valid JSON"),
        (["--set", "y=1"], "names some parameters but not y"),
        (["--seeds", 2], "names some parameters but not seed"),
        (["--seeds", 101], "from 1 to 100 seeds"),
        (["--seeds", 2, "--set", "seed=1"], "cannot both be set"),
        (["--name", "sweep", "--set", "x=5"], "already has a sweep"),
        ([7], "has no trial 7"),
    ],
)
def test_what_cannot_be_rerun_is_refused(options, words):
    before = run(manifest(values=[1]))

    refused = cli("rerun", "sweep", *options)

    assert refused.exit_code != 0
    assert words in refused.stderr
    assert [path.parent.name for path in Path().glob(".sweepjob/*/sweep.db")] == ["sweep"]
    assert sweepjob.get("sweep").result() == before


def test_a_rerun_never_takes_over_another_sweep():
    before = run(manifest())

    assert "already has a sweep 'sweep'" in cli("rerun", "sweep", "--name", "sweep").stderr
    assert sweepjob.get("sweep").result() == before
