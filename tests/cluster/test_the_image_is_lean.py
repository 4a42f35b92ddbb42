import json

from hack.paths import ROOT
from tests.support.clusters import IMAGE_REPOSITORY
from tests.support.manifests import pod
from tests.support.waiting import eventually

INSPECT = """
import importlib.util, json, os, sys
import sweepjob.kube.__main__, sweepjob.sidecar.agent, scipy.stats
specs = [spec for module in list(sys.modules.values()) if (spec := getattr(module, "__spec__", None))]
print(json.dumps({
    "python": "%d.%d" % sys.version_info[:2],
    "uid": os.getuid(),
    "uncompiled": [spec.name for spec in specs if spec.cached and not os.path.exists(spec.cached)],
    "extras": [name for name in ("pip", "plotly", "sklearn", "pandas", "anywidget") if importlib.util.find_spec(name)],
}))
"""


def test_it_runs_as_no_root_with_all_bytecode_and_no_extras(kube):
    container = {
        "name": "inspect",
        "image": f"{IMAGE_REPOSITORY}:test",
        "command": ["python", "-c", INSPECT],
        "securityContext": {"runAsNonRoot": True, "readOnlyRootFilesystem": True},
    }
    kube.create(pod("inspect") | {"spec": {"restartPolicy": "Never", "containers": [container]}})

    eventually(lambda: kube.get("Pod", "inspect")["status"]["phase"] in ("Succeeded", "Failed"), timeout=120)

    python = (ROOT / ".python-version").read_text().strip()
    assert json.loads(kube.logs("inspect")) == {"python": python, "uid": 65532, "uncompiled": [], "extras": []}
