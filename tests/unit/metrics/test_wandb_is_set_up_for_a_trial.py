import pytest

from sweepjob.errors import ManifestError
from tests.support.collecting import collecting
from tests.unit.sidecar.test_the_sidecar_fits_any_template import CLAIM, DATA, build, config, env, variables

SECRET = {"secretKeyRef": {"name": "wandb", "key": "key"}}
LOGIN = "machine api.wandb.ai login user password key"
WANDB = {"source": "wandb"}


@pytest.mark.parametrize(
    ("given", "files", "is_made_offline"),
    [
        ({}, {}, True),
        ({"WANDB_API_KEY": ""}, {}, True),
        ({"WANDB_API_KEY": "key"}, {}, False),
        ({"WANDB_MODE": "online"}, {}, False),
        ({"WANDB_MODE": "disabled", "WANDB_API_KEY": "key"}, {}, True),
        ({"WANDB_DISABLED": "true", "WANDB_API_KEY": "key"}, {}, True),
        ({}, {".netrc": LOGIN}, False),
        ({"NETRC": "~/other"}, {"other": LOGIN}, False),
        ({}, {".netrc": "machine example.com login me password key"}, True),
        ({"WANDB_BASE_URL": "https://example.com"}, {".netrc": LOGIN}, True),
        ({}, {".netrc": LOGIN, "wandb/settings": "[default]\nmode = offline"}, True),
        ({}, {".netrc": "nonsense", "wandb/settings": "nonsense"}, True),
    ],
)
def test_a_run_is_online_only_if_it_can_be_and_the_user_has_not_said_otherwise(tmp_path, given, files, is_made_offline):
    (tmp_path / "wandb").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with collecting(tmp_path, "wandb", environment=given | {"HOME": str(tmp_path)}) as collector:
        assert collector.environment.get("WANDB_MODE") == ("offline" if is_made_offline else None)


@pytest.mark.parametrize(
    ("trainer", "mode"),
    [
        ({}, "offline"),
        (env(WANDB_MODE="disabled"), "offline"),
        (env(WANDB_API_KEY=SECRET), None),
        ({"envFrom": [{"secretRef": {"name": "wandb"}}]}, None),
    ],
)
def test_a_pod_is_offline_unless_it_may_have_a_key_which_the_sidecar_never_gets(trainer, mode):
    _, sidecar, trainer = build(trainer, metrics=WANDB)
    assert variables(trainer).get("WANDB_MODE") == mode
    assert (sidecar["env"], sidecar.get("envFrom")) == ([], None)


@pytest.mark.parametrize(
    ("trainer", "root", "mounted", "read"),
    [
        ({}, "/out", None, None),
        (env(OUT="/out", WANDB_DIR="$(OUT)/"), "$(OUT)/", None, None),
        ({"workingDir": "/app"}, "/out", "/app/wandb", "/sweepjob/events"),
        ({"workingDir": "/app"} | env(WANDB_DIR="logs"), "logs", "/app/logs/wandb", "/sweepjob/events"),
        (DATA | env(WANDB_DIR="/usr/data/runs"), "/usr/data/runs", None, "/sweepjob/events/runs/wandb"),
    ],
)
def test_the_sidecar_sees_where_the_runs_will_be(trainer, root, mounted, read):
    _, sidecar, trainer = build(trainer, CLAIM, metrics=WANDB)
    mounts = {mount["name"]: mount["mountPath"] for mount in trainer["volumeMounts"]}
    assert (variables(trainer)["WANDB_DIR"], mounts.get("sweepjob-events")) == (root, mounted)
    assert config(sidecar).collector.path == read
    assert "/out" in [mount["mountPath"] for mount in sidecar["volumeMounts"]]


@pytest.mark.parametrize("root", ["logs", "~/logs", "/data/$(UNKNOWN)", SECRET])
def test_a_folder_that_the_sidecar_could_not_find_is_refused(root):
    with pytest.raises(ManifestError, match="write the path out in full"):
        build(env(WANDB_DIR=root), metrics=WANDB)
