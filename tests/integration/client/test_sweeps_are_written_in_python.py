import subprocess
import sys

import numpy as np
import pytest

import sweepjob
from sweepjob import BanditPolicy, ManifestError, Sweep, choice, loguniform, uniform
from sweepjob.manifest.documents import load_sweep
from tests.support.local_sweeps import REPORT


def sweep(**fields):
    defaults = {"command": "python train.py", "search_space": {"x": uniform(0, 1)}, "max_total_trials": 3}
    return Sweep("tuned", primary_metric="accuracy", goal="maximize", **defaults | fields)


def test_the_yaml_holds_what_was_given_and_reads_back():
    built = sweep(
        command="python train.py --lr ${{ parameters.lr }} '--note=two words'",
        arguments="flags",
        search_space={
            "lr": loguniform(1e-5, 0.1),
            "model": choice([{"name": "on", "depth": choice(np.arange(2))}, None]),
        },
        early_termination=BanditPolicy(slack_factor=0.1),
        image="trainer:1",
        gpus=2,
        resources={"limits": {"memory": "8Gi"}},
        pod={"tolerations": [{"operator": "Exists"}]},
        metrics="stdout",
        outputs="models",
    )

    text = built.to_yaml("sweep.yaml")

    spec = load_sweep("sweep.yaml").spec
    [trainer] = spec.trial.template["spec"]["containers"]
    assert trainer["command"] == ["python", "train.py", "--lr", "${{parameters.lr}}", "--note=two words"]
    assert trainer["resources"] == {"limits": {"memory": "8Gi", "nvidia.com/gpu": 2}}
    assert spec.search_space["model"].values == [{"name": "on", "depth": {"type": "choice", "values": [0, 1]}}, None]
    assert (spec.early_termination.slack_factor, spec.trial.outputs.claim_name) == (0.1, "models")
    assert "sampling" not in text
    assert Sweep.load("sweep.yaml").manifest == built.manifest


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("choice", [[1, 2]]), ("constant", [3]), ("steps", [1, 9, 2]), ("randint", [np.int64(4)]), ("uniform", [1, 9]),
     ("loguniform", [1, 9]), ("normal", [1, 9]), ("lognormal", [1, 2]), ("quniform", [1, 9, 2]),
     ("qloguniform", [1, 9, 2]), ("qnormal", [1, 9, 2]), ("qlognormal", [1, 3, 2])],
)  # fmt: skip
def test_each_expression_has_a_function(name, arguments):
    written = sweep(search_space={"x": getattr(sweepjob, name)(*arguments)}).manifest["spec"]["searchSpace"]["x"]

    assert written.pop("type") == name
    assert sorted(written.values()) == sorted(arguments)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"timeout": "soon"}, "spec.limits.timeout"), ({"command": "prepare && train"}, "needs a shell"),
     ({"command": "train 'x"}, "cannot be split"), ({"container": {"arg": ["x"]}}, "did you mean args"),
     ({"search_space": {"x": choice([1, float("inf")])}}, r"values\[1\]: .* infinity"),
     ({"max_total_trials": None}, "maxTotalTrials is required")],
)  # fmt: skip
def test_a_mistake_is_refused_at_once(fields, message):
    with pytest.raises(ManifestError, match=message):
        sweep(**fields)


@pytest.mark.parametrize(
    ("build", "message"),
    [(lambda: uniform(1, 0), "^Uniform: min .* swap them$"), (lambda: choice([]), "Choice.values: must not be empty"),
     (lambda: BanditPolicy(slack_factor=-1), "BanditPolicy.slack_factor: must be at least 0"),
     (lambda: BanditPolicy(slack_facter=1), "did you mean slackFactor"),
     (lambda: sweepjob.Metrics(source="Stdout"), "did you mean stdout"),
     (lambda: sweepjob.Patience(), "Patience.trials: is missing")],
)  # fmt: skip
def test_a_mistake_in_a_part_is_refused_in_the_same_way(build, message):
    with pytest.raises(ManifestError, match=message):
        build()


@pytest.mark.parametrize("values", ["abc", {1, 2}, {"sgd": 0.1, "adam": 0.01}])
def test_a_choice_takes_only_what_has_values_in_order(values):
    with pytest.raises(TypeError, match="takes a list"):
        choice(values)


def test_a_local_run_gives_the_best_trial_and_a_dataframe():
    script = REPORT + 'report $X; echo "{\\"loss\\": -$X}" >> "$SWEEP_METRICS_FILE"'

    result = sweep(command=["sh", "-c", script], search_space={"x": choice(range(1, 4))}, sampling="grid").run()

    assert (result.best_parameters, result.best_metrics) == ({"x": 3}, {"accuracy": 3, "loss": -3})
    frame = result.to_dataframe().sort_values("score")
    assert frame[["score", "parameters.x", "metrics.loss"]].to_numpy().tolist() == [[1, 1, -1], [2, 2, -2], [3, 3, -3]]


def test_a_dataframe_without_pandas_names_the_extra(monkeypatch):
    result = sweepjob.simulate(sweep(sampling="random").manifest, lambda parameters: [parameters["x"]])
    monkeypatch.setitem(sys.modules, "pandas", None)

    with pytest.raises(sweepjob.SweepError, match=r"^pandas is not installed: .*sweepjob\[dataframe\]"):
        result.to_dataframe()


def test_asking_for_the_best_of_a_failed_sweep_says_why_there_is_none():
    result = sweep(command="false", max_total_trials=1, sampling="random").run(quiet=True)

    with pytest.raises(LookupError, match="exited with code 1"):
        _ = result.best_parameters


def test_importing_the_package_imports_nothing_heavy():
    script = "import sys, sweepjob; sweepjob.log; print({'pydantic', 'numpy', 'rich'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_every_export_exists():
    assert [name for name in dir(sweepjob) if getattr(sweepjob, name).__name__ != name] == []
