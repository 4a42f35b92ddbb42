import pytest

from sweepjob.errors import ManifestError
from sweepjob.kube.pod.sidecar import SidecarSettings, add_sidecar
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.sidecar.config import Config
from tests.support import manifests

OUTPUT = {"name": "outputs", "mountPath": "/out", "subPath": "sweep/trial"}
DATA = {"volumeMounts": [{"name": "data", "mountPath": "/usr/data", "subPath": "mine"}]}
CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
FORWARDED = {"source": "mlflow", "forwardTo": "https://mlflow"}


def build(trainer=None, pod=None, name="sweep-abc-7", **spec):
    trainer = {"name": "train"} | (trainer or {})
    trainer["volumeMounts"] = [*trainer.get("volumeMounts", []), OUTPUT]
    pod = {"containers": [trainer]} | (pod or {})
    pod["volumes"] = list(pod.get("volumes", []))
    settings = SidecarSettings("sweepjob", "Never", {}, "http://operator")
    spec = parse_sweep(manifests.sweep(**spec)).spec
    add_sidecar(pod, trainer, spec=spec, trial_name=name, output_mount=OUTPUT, settings=settings)
    return pod, *pod["containers"]


def config(sidecar):
    return Config.decode(sidecar["command"][-1].replace("$$", "$"))


def variables(container):
    return {variable["name"]: variable.get("value", variable.get("valueFrom")) for variable in container["env"]}


def env(**values):
    return {"env": [{"name": k, "value" if isinstance(v, str) else "valueFrom": v} for k, v in values.items()]}


@pytest.mark.parametrize("channel", ["http", "annotation"])
def test_only_the_sidecar_holds_the_token(channel):
    pod, sidecar, trainer = build(metrics={"channel": channel})
    [volume] = [volume for volume in pod["volumes"] if "projected" in volume]
    assert [volume["name"] in str(container["volumeMounts"]) for container in (sidecar, trainer)] == [True, False]
    assert ("audience" in volume["projected"]["sources"][0]["serviceAccountToken"]) == (channel == "http")


def test_the_kubelet_leaves_the_metrics_name_as_it_is():
    _, sidecar, _ = build(objective={"primaryMetric": "$(HOME) in $$", "goal": "minimize"})
    assert "$$(HOME) in $$$$" in sidecar["command"][-1]


@pytest.mark.parametrize(
    ("context", "metrics", "user"),
    [
        ({}, {}, 65532),
        ({}, {"source": "mlflow"}, 65532),
        ({"runAsUser": 0}, {}, 65532),
        ({"runAsUser": 7}, FORWARDED, 7),
        ({"runAsNonRoot": True}, FORWARDED, 65532),
        ({}, FORWARDED, 0),
    ],
)
def test_it_is_root_only_to_copy_artifacts_for_a_trainer_that_may_be(context, metrics, user):
    _, sidecar, _ = build(pod={"securityContext": context}, metrics=metrics, trial={"outputs": {"claimName": "out"}})
    assert (sidecar["securityContext"]["runAsUser"], sidecar["securityContext"]["runAsNonRoot"]) == (user, user != 0)


def test_pods_on_the_hosts_network_get_addresses_of_their_own():
    def address(name, attempt):
        return tuple(build(env(SWEEP_ATTEMPT=attempt), {"hostNetwork": True}, name)[1]["command"][-3:-1])

    assert len({address(f"sweep-{index}", attempt) for index in range(20) for attempt in "12"}) == 40
    _, sidecar, trainer = build(pod={"hostNetwork": True}, trial={"nodes": 2})
    assert sidecar["command"][-3].endswith(".$(SWEEP_POD_RANK)")
    assert list(variables(trainer)).index("SWEEP_POD_RANK") < list(variables(trainer)).index("SWEEP_METRICS_URL")


def test_the_templates_variables_can_refer_to_ours_and_its_proxy_skips_loopback():
    _, _, trainer = build(env(LOG="$(SWEEP_METRICS_FILE)", HTTP_PROXY="http://proxy", NO_PROXY=".svc"))
    names = [variable["name"] for variable in trainer["env"]]
    assert names.index("SWEEP_METRICS_FILE") < names.index("LOG")
    assert len(names) == len(set(names))
    assert variables(trainer)["NO_PROXY"] == variables(trainer)["no_proxy"] == ".svc,127.0.0.1"


def test_a_proxy_exemption_from_a_config_map_is_extended():
    _, _, trainer = build(env(http_proxy="http://proxy", no_proxy={"configMapKeyRef": {}}))
    assert [variable.get("value") for variable in trainer["env"] if variable["name"] == "no_proxy"] == [
        None,
        "$(no_proxy),127.0.0.1",
    ]


def test_the_templates_tracking_server_is_shown_to_the_sidecar_but_not_its_password():
    secret = {"secretKeyRef": {"name": "mlflow", "key": "host"}}
    template = DATA | env(
        HOST=secret,
        MLFLOW_TRACKING_URI="https://$(HOST):$(MLFLOW_SERVICE_PORT)",
        MLFLOW_TRACKING_PASSWORD="secret",
        MLFLOW_TRACKING_SERVER_CERT_PATH="/usr/data/ca.crt",
    )
    _, sidecar, trainer = build(template, metrics={"source": "mlflow"})
    assert variables(sidecar) == {
        "TRAINER_HOST": secret,
        "TRAINER_MLFLOW_TRACKING_URI": "https://$(TRAINER_HOST):$(MLFLOW_SERVICE_PORT)",
        "TRAINER_MLFLOW_TRACKING_SERVER_CERT_PATH": "/usr/data/ca.crt",
    }
    assert DATA["volumeMounts"][0] | {"readOnly": True} in sidecar["volumeMounts"]
    assert variables(trainer)["MLFLOW_TRACKING_URI"].startswith("http://127.0.0.1:")


def test_another_source_leaves_the_tracking_server_alone():
    _, sidecar, trainer = build(env(MLFLOW_TRACKING_URI="databricks"))
    assert (variables(trainer)["MLFLOW_TRACKING_URI"], sidecar["env"]) == ("databricks", [])


@pytest.mark.parametrize(
    ("path", "mount", "inside", "shared"),
    [
        (None, OUTPUT, "", False),
        ("${{trial.outputDir}}/logs", OUTPUT, "/logs", False),
        ("/usr/data/runs", DATA["volumeMounts"][0], "/runs", True),
        ("data/${{trial.name}}", DATA["volumeMounts"][0], "/sweep-abc-7", False),
        ("./runs/", {"name": "sweepjob-events", "mountPath": "/usr/runs"}, "", False),
    ],
)
def test_the_sidecar_mounts_the_volume_that_holds_the_event_files(path, mount, inside, shared):
    _, sidecar, trainer = build(DATA | {"workingDir": "/usr"}, CLAIM, metrics={"source": "tensorboard", "path": path})
    settings = config(sidecar).collector
    assert mount in trainer["volumeMounts"]
    assert mount | {"mountPath": "/sweepjob/events", "readOnly": True} in sidecar["volumeMounts"]
    assert (settings.path, settings.shares_path) == ("/sweepjob/events" + inside, shared)


@pytest.mark.parametrize(
    ("trainer", "pod", "metrics", "fix"),
    [
        ({}, {}, {"source": "tensorboard", "path": "runs"}, "workingDir"),
        ({"workingDir": "/app"}, {}, {"source": "tensorboard", "path": "."}, "would hide the script"),
        (DATA, CLAIM | {"hostNetwork": True}, {"source": "tensorboard", "path": "/usr/data"}, "trial.name"),
        (env(MLFLOW_TRACKING_URI="sqlite:///runs.db"), {}, {"source": "mlflow"}, "only an http or https server"),
        (env(MLFLOW_TRACKING_URI="https://other"), {}, FORWARDED, "remove one of them"),
    ],
)
def test_what_cannot_work_is_refused_with_the_fix(trainer, pod, metrics, fix):
    with pytest.raises(ManifestError, match=fix):
        build(trainer, pod, metrics=metrics)
