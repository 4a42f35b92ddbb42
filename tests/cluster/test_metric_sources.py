import json
from pathlib import Path

import pytest

from sweepjob.api import names
from sweepjob.kube.pod.sidecar import SidecarSettings, add_sidecar
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.batch import LOG_PREFIX, Batch
from tests.support import manifests, wandb_files
from tests.support.collecting import curve
from tests.support.sweeps import IMAGE, Watched, container, grid
from tests.support.waiting import eventually

EVENT_FILE = next((Path(__file__).parents[1] / "unit/metrics/event_files/keras/validation").iterdir())
# A shell is the quickest trainer there is. This one does not try twice.
POSTS_AT_ONCE = r"""
url=${SWEEP_METRICS_URL#http://}; address=${url%%/*}; body='{"accuracy": 1}'
exec 3<>/dev/tcp/${address%:*}/${address#*:} || exit 1
printf 'POST /%s HTTP/1.0\r\nContent-Length: %s\r\n\r\n%s' "${url#*/}" ${#body} "$body" >&3
cat <&3
echo '{"accuracy": 2}' >>"$SWEEP_METRICS_FILE"
sleep 1
"""
CALLS_MLFLOW = """
import json, urllib.request
def call(path, body, method="POST"):
    url = os.environ["MLFLOW_TRACKING_URI"] + "/api/2.0/" + path
    headers = {"Authorization": "Bearer " + os.environ.get("MLFLOW_TRACKING_TOKEN", "")}
    return json.load(urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers, method=method)))
run = call("mlflow/runs/create", "{}")["run"]["info"]
"""
MLFLOW_SERVER = """
import http.server, json
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        print(self.path, self.headers["Authorization"], body, flush=True)
        self.send_response(200)
        self.end_headers()
        info = {"run_id": "r1", "status": "RUNNING", "artifact_uri": "mlflow-artifacts:/0/r1/artifacts"}
        self.wfile.write(json.dumps({"run": {"info": info}}).encode())
    do_PUT = do_POST
server = http.server.HTTPServer(("", 5000), Handler)
print("listening", flush=True)
server.serve_forever()
"""


def start_pod(kube, name, trainer, *others, **fields):
    """A trial's pod without a sweep, whose sidecar finds no operator: nothing else will end it or read its log."""
    pod = {"restartPolicy": "Never", "containers": [trainer, *others]} | fields
    settings = SidecarSettings(IMAGE, "Never", {"limits": {"memory": "64Mi"}}, "http://127.0.0.1:1")
    spec = parse_sweep(manifests.sweep()).spec
    add_sidecar(
        pod, trainer, spec=spec, trial_name=kube.namespace + name, output_mount={"mountPath": "/out"}, settings=settings
    )
    kube.create(manifests.pod(name) | {"spec": pod})


def await_leftovers(kube, name):
    def exit_of_sidecar():
        statuses = kube.get("Pod", name)["status"]["containerStatuses"]
        return {status["name"]: status["state"] for status in statuses}[names.SIDECAR_CONTAINER]["terminated"]

    assert eventually(exit_of_sidecar, timeout=90)["exitCode"] == 0
    lines = kube.logs(name, names.SIDECAR_CONTAINER).splitlines()
    batches = [Batch.decode(line.removeprefix(LOG_PREFIX)) for line in lines if line.startswith(LOG_PREFIX)]
    assert batches[-1].final
    return [report for batch in batches for report in batch.reports]


def test_the_sidecar_hears_the_first_instant_of_any_user_and_exits_with_the_trainer_alone(kube):
    variants = {
        "root": (0, {}),
        "user": (1234, {"securityContext": {"runAsUser": 99}}),
        "host-pid": (0, {"hostPID": True}),
        "host-network-a": (0, {"hostNetwork": True}),
        "host-network-b": (0, {"hostNetwork": True}),
    }
    for name, (user, fields) in variants.items():
        trainer = container("train", "", command=["bash", "-c", POSTS_AT_ONCE], securityContext={"runAsUser": user})
        start_pod(kube, name, trainer, container("proxy", "", command=["sleep", "600"]), **fields)
    for name in variants:
        assert curve(await_leftovers(kube, name)) == [1, 2], kube.logs(name, "train")


def test_a_hundred_thousand_reports_outlast_the_operators_absence(kube):
    script = """
import json, os, time
with open(os.environ["SWEEP_METRICS_FILE"], "a") as file:
    for step in range(100_000):
        print(json.dumps({"accuracy": step, "step": step, **dict.fromkeys("abcde", step / 7)}), file=file)
time.sleep(1)
"""
    start_pod(kube, "many", container("train", script))
    assert curve(await_leftovers(kube, "many")) == list(range(100_000))


@pytest.mark.parametrize("channel", ["http", "annotation"])
def test_more_reports_than_a_batch_holds_arrive_while_the_trial_runs(kube, channel):
    script = """
        for step in range(6000):
            log(accuracy=step, loss=1 / 3)
        open(os.environ["SWEEP_METRICS_FILE"], "a").write("accuracy=1\\n")
        time.sleep(300)
    """
    sweep = Watched(kube, grid(script=script, metrics={"channel": channel}))
    sweep.await_trial(intervals=6000, score=5999, phase="Running", timeout=150)
    eventually(lambda: "Line 6001 of $SWEEP_METRICS_FILE" in sweep.trial()["warnings"][0])


def test_stdout_is_read_as_a_terminal_shows_it(kube):
    script = """
        print("accuracy=0.1\\raccuracy=0.5")
        print("saved accuracy=0.9.ckpt")
        print("{'accuracy': '0.75'}", end="")
    """
    sweep = Watched(kube, grid(script=script, metrics={"source": "stdout"}))
    sweep.await_end()
    assert sweep.trial()["curve"]["values"] == [0.5, 0.75]


@pytest.mark.parametrize("workers", [None, {"count": 1}], ids=["jobs", "workers"])
def test_event_files_are_read_from_a_folder_in_the_trainers_image(kube, workers):
    script = f"""
        os.makedirs("logs/validation")
        open("logs/validation/{EVENT_FILE.name}", "wb").write(bytes.fromhex("{EVENT_FILE.read_bytes().hex()}"))
    """
    manifest = grid(
        script=script,
        trainer={"workingDir": "/usr", "securityContext": {"runAsUser": 0}},
        objective={"primaryMetric": "validation/epoch_loss", "goal": "minimize"},
        metrics={"source": "tensorboard", "path": "logs"},
        workers=workers,
    )
    sweep = Watched(kube, manifest)
    sweep.await_end()
    assert sweep.trial()["curve"]["values"] == [4, 4]


def test_wandb_runs_are_read_from_the_output_folder_and_the_working_folder(kube):
    script = 'if x: os.environ["WANDB_DIR"] = "."' + wandb_files.script({"accuracy": 1}, {"accuracy": 2})
    sweep = Watched(kube, grid([0, 1], script, trainer={"workingDir": "/usr"}, metrics={"source": "wandb"}))
    sweep.await_end()
    assert [trial["status"]["curve"]["values"] for trial in sweep.trials()] == [[1, 2]] * 2


def test_mlflow_needs_no_server(kube):
    script = f"""{CALLS_MLFLOW}
assert run["artifact_uri"] == "file://" + os.environ["SWEEP_OUTPUT_DIR"] + "/artifacts"
call("mlflow/runs/log-metric", json.dumps(dict(run_id=run["run_id"], key="accuracy", value=0.5)))
"""
    sweep = Watched(kube, grid(script=script, metrics={"source": "mlflow"}))
    assert sweep.await_end()["bestTrial"]["score"] == 0.5


def test_the_templates_mlflow_server_gets_everything_and_learns_of_the_stop(kube):
    kube.create(manifests.pod("mlflow") | {"spec": {"containers": [container("server", MLFLOW_SERVER)]}})
    eventually(lambda: kube.get("Pod", "mlflow")["status"]["phase"] == "Running" and kube.logs("mlflow"))
    secrets = {"HOST": kube.get("Pod", "mlflow")["status"]["podIP"], "MLFLOW_TRACKING_TOKEN": "token"}
    kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mlflow"}, "stringData": secrets})
    trainer = {
        "envFrom": [{"secretRef": {"name": "mlflow"}}],
        "env": [{"name": "MLFLOW_TRACKING_URI", "value": "http://$(HOST):5000"}],
    }
    script = f"""{CALLS_MLFLOW}
call("mlflow-artifacts/artifacts/0/r1/artifacts/model", "weights", "PUT")
assert open(os.environ["SWEEP_OUTPUT_DIR"] + "/artifacts/model").read() == "weights"
call("mlflow/runs/log-metric", json.dumps(dict(run_id="r1", key="accuracy", value=0.5)))
signal.signal(signal.SIGTERM, signal.SIG_IGN)
time.sleep(300)
"""
    sweep = Watched(kube, grid(script=script, trainer=trainer, metrics={"source": "mlflow"}))
    sweep.await_trial(score=0.5, mlflowRunId="r1")
    sweep.edit(cancel=True)

    update = "/api/2.0/mlflow/runs/update Bearer token "
    [line, *_] = eventually(lambda: [line for line in kube.logs("mlflow").splitlines() if line.startswith(update)])
    assert json.loads(line.removeprefix(update))["status"] == "KILLED"
    assert "/artifacts/model Bearer token weights" in kube.logs("mlflow")
