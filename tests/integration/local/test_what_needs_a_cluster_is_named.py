from pathlib import Path

import pytest

from sweepjob import ManifestError
from tests.support.local_sweeps import manifest, run

SECRET = {"env": [{"name": "API_LEVEL", "valueFrom": {"secretKeyRef": {"name": "api", "key": "level"}}}]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trial": {"nodes": 2}}, "spec.trial.nodes: .* needs a cluster"),
        ({"container": SECRET}, r"env\[0\].valueFrom: .* export API_LEVEL="),
        ({"container": {"command": [], "args": ["train"]}}, "command: .* ENTRYPOINT"),
        ({"container": {"command": ["no-such-program"]}}, "command: 'no-such-program' is not on your PATH"),
        ({"container": {"command": ["/app/train"]}}, "command: '/app/train' is not an executable file"),
        ({"container": {"resources": {"limits": {"cpu": "lots"}}}}, "resources: give cpu as a number"),
        ({"container": {"resources": {"limits": {"nvidia.com/gpu": "inf"}}}}, "give nvidia.com/gpu as a number"),
    ],
)
def test_it_is_refused_before_anything_is_stored(fields, message):
    with pytest.raises(ManifestError, match=message):
        run(manifest(**fields))

    assert list(Path().iterdir()) == []


def test_a_variable_from_a_secret_comes_from_the_shell(monkeypatch):
    monkeypatch.setenv("API_LEVEL", "7")

    assert run(manifest("report $(API_LEVEL)", [1], container=SECRET)).best_score == 7


def test_what_a_trial_goes_without_is_a_warning(caplog):
    container = {"envFrom": [{"secretRef": {"name": "keys"}}], "volumeMounts": [{"name": "data", "mountPath": "/d"}]}

    run(manifest(values=[1], container=container, pod={"initContainers": [{"name": "fetch"}]}))

    assert all(word in caplog.text for word in ("envFrom", "volumeMounts", "only the container 'train'"))
