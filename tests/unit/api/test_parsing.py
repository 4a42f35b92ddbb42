import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.errors import ManifestError
from sweepjob.manifest.parsing import parse_sweep

MANIFEST = {
    "apiVersion": "sweepjob.dev/v1alpha1",
    "kind": "SweepJob",
    "metadata": {"name": "demo"},
    "spec": {
        "objective": {"primaryMetric": "accuracy", "goal": "maximize"},
        "searchSpace": {"lr": {"type": "uniform", "min": 0, "max": 1}},
        "earlyTermination": {"type": "median"},
        "limits": {"maxTotalTrials": 10},
        "metrics": {},
        "trial": {},
    },
}


def edited(path, value):
    manifest = parent = copy.deepcopy(MANIFEST)
    *steps, last = path.split(".")
    for step in steps:
        parent = parent[step]
    parent[last] = value
    return manifest


def problems(manifest, **options):
    with pytest.raises(ManifestError) as raised:
        parse_sweep(manifest, **options)
    return dict(raised.value.problems)


@pytest.mark.parametrize(
    ("path", "value", "advice"),
    [
        ("spec.limits.maxConcurentTrials", 2, "did you mean maxConcurrentTrials?"),
        ("spec.limits.trial_timeout", "1h", "did you mean trialTimeout?"),
        ("spec.Suspend", True, "did you mean suspend?"),
        ("spec.limits.parallelTrialCount", 2, "did you mean maxConcurrentTrials?"),
        ("spec.limits.budget", 2, "the fields here are maxTotalTrials, "),
        ("spec.timeout", "1h", "belongs at spec.limits.timeout"),
        ("spec.trial.containers", [], "belongs at spec.trial.template.spec.containers"),
        ("spec.earlyTermination.slackFactor", 0.1, "belongs to another type"),
        ("spec.earlyTermination.type", "median_stopping", "did you mean median?"),
        ("spec.earlyTermination.type", 3, "must be bandit, median, truncation, asha or adaptive, not 3"),
        ("spec.objective.goal", "Maximize", "did you mean maximize?"),
        ("spec.objective.goal", "min", "did you mean minimize?"),
        ("spec.objective.primaryMetric", "", "must not be empty"),
        ("spec.searchSpace.lr.type", "LogUniform", "did you mean loguniform?"),
        ("spec.searchSpace.lr.max", "1", "remove the quotes"),
        ("spec.searchSpace.lr", [1, 2], "{type: choice, values: [...]}"),
        ("spec.searchSpace.uniform", {"type": "uniform", "min": 2, "max": 1}, "swap them"),
        ("spec.searchSpace.batch size", {"type": "constant"}, "letters, digits and _ - . /"),
        ("spec.limits.timeout", 3600, "a duration such as 90s"),
        ("spec.limits.maxTotalTrials", 10**6, "at most 20,000"),
        ("spec.limits.maxTotalTrials", 2.5, "a whole number"),
        ("spec.sampling", "random", "its fields are algorithm, "),
        ("spec.metrics.forwardTo", "mlflow:5000", "must start with http://"),
        ("metadata.name", "My_Sweep", "lower-case letters"),
        ("kind", "Sweepjob", "did you mean SweepJob?"),
        ("apiVersion", "sweepjob.dev/v1", "sweepjob.dev/v1alpha1"),
    ],
)
def test_a_mistake_is_named_by_its_own_path_with_the_fix(path, value, advice):
    found = problems(edited(path, value))
    assert list(found) == [path]
    assert advice in found[path]


def test_a_misspelt_field_is_not_also_called_missing():
    found = problems(edited("spec.searchSpace.lr", {"type": "uniform", "min_value": 0}))
    assert found == {
        "spec.searchSpace.lr.min_value": "unknown field: did you mean min?",
        "spec.searchSpace.lr.max": "is missing, and is required",
    }


def test_a_missing_type_is_suggested():
    found = problems(edited("spec.searchSpace.lr", {"values": [1]}))
    assert found == {"spec.searchSpace.lr.type": "is missing: add `type: choice`"}


def test_an_item_is_named_by_its_position():
    found = problems(edited("spec.metrics", {"source": "stdout", "patterns": ["a", 1]}))
    assert list(found) == ["spec.metrics.patterns[1]"]


def test_only_a_file_needs_its_header():
    assert parse_sweep({"spec": MANIFEST["spec"]}).metadata.name == "sweep"
    assert list(problems({"spec": MANIFEST["spec"]}, complete=True)) == ["apiVersion", "kind", "metadata"]


def test_metadata_may_hold_the_servers_fields_but_no_misspelling():
    stored = edited("metadata", {"name": "demo", "resourceVersion": "7", "creationTimestamp": "2026-01-02T03:04:05Z"})
    assert parse_sweep(stored | {"status": {"phase": "Running"}}, complete=True).status.phase == "Running"
    assert "did you mean labels?" in problems(edited("metadata.lables", {}), complete=True)["metadata.lables"]


@pytest.mark.parametrize(
    ("document", "system"),
    [
        ({"type": "sweep", "search_space": {}}, "Azure ML"),
        ({"apiVersion": "kubeflow.org/v1beta1", "kind": "experiment", "spec": {}}, "Katib"),
        ({"Method": "bayes", "Parameters": {}}, "W&B"),
    ],
)
def test_another_systems_file_is_sent_to_convert(document, system):
    [advice] = problems(document).values()
    assert system in advice
    assert "sweepjob convert" in advice


def test_tuples_and_numpy_values_mean_what_lists_and_numbers_do():
    def manifest(values, upper):
        space = {"a": {"type": "choice", "values": values}, "b": {"type": "randint", "upper": upper}}
        return edited("spec.searchSpace", space)

    given = manifest((np.float32(0.5), (1, 2), np.arange(2), {"on": np.True_}), np.int64(4))

    assert repr(parse_sweep(given)) == repr(parse_sweep(manifest([0.5, [1, 2], [0, 1], {"on": True}], 4)))


@pytest.mark.parametrize(
    ("value", "place"), [("a\ud83d", "spec.searchSpace.lr.value"), ([{"\udc00": 1}], "spec.searchSpace.lr.value[0]")]
)
def test_half_of_a_character_is_refused(value, place):
    found = problems(edited("spec.searchSpace.lr", {"type": "constant", "value": value}))
    assert "half of a character" in found[place]


def test_a_flood_of_problems_is_cut_short():
    found = problems(edited("spec.limits", {f"field{number}": 1 for number in range(500)}))
    assert len(found) == 21
    assert found[""] == "and 480 more problems"


def paths(data, prefix=""):
    for key, value in data.items():
        yield prefix + key
        yield from paths(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


ODD_VALUES = [[], [[1]], {"type": []}, {"type": None}, {1: 2}, {"": {}}, float("nan"), b"bytes", {"[key]": 1}]


@given(st.sampled_from(list(paths(MANIFEST))), st.sampled_from(ODD_VALUES))
def test_odd_values_anywhere_get_an_explanation(path, value):
    assert all(problems(edited(path, value)).values())
