"""What a sweep costs a GPU, on the full cluster that `make cluster` starts: python -m benchmarks.handover

The peer is a bare Indexed Job, which has no metrics and no operator. Trainers read the one node's clock.
"""

import re
import statistics
import time

from sweepjob.api.names import RANK_ANNOTATION
from tests.support.clusters import GPUS, LocalCluster
from tests.support.operator import samples
from tests.support.sweeps import Watched, grid, template
from tests.support.waiting import eventually

TRIALS = 24
LOSERS = 12
ONE_GPU = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
INDEX = {"fieldRef": {"fieldPath": f"metadata.annotations['{RANK_ANNOTATION}']"}}
TRAINS = """
    import random
    began = time.time()
    time.sleep(3 + 2 * random.Random(x).random())
    log(accuracy=x)
    print("ran", began, time.time())
"""
LOSES = """
    time.sleep(3)
    log(accuracy=-x)
    while x:
        print("alive", time.time())
        time.sleep(0.02)
"""


def spans(logs):
    return [tuple(map(float, re.search(r"ran (\S+) (\S+)", log).groups())) for log in logs]


def summarize(applied_at, ran):
    """The Nth trainer to end hands its GPU to the Nth to start after the first wave."""
    starts, ends = (sorted(moments) for moments in zip(*ran, strict=True))
    idle = [start - end for start, end in zip(starts[GPUS:], ends, strict=False)]
    return {"idle": statistics.median(idle), "first": starts[0] - applied_at, "wall": ends[-1] - applied_at}


def bare_job(kube):
    variables = [{"name": "SWEEP_ATTEMPT", "value": "1"}, {"name": "SWEEP_PARAM_X", "valueFrom": INDEX}]
    pod = template(TRAINS, ONE_GPU | {"env": variables}, restartPolicy="Never")
    spec = {"completionMode": "Indexed", "completions": TRIALS, "parallelism": GPUS, "template": pod}
    applied_at = time.time()
    kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "bare"}, "spec": spec})
    eventually(lambda: kube.get("Job", "bare")["status"]["completionTime"], timeout=600, interval=1)
    ran = spans(kube.logs(pod["metadata"]["name"]) for pod in kube.list("Pod"))
    kube.delete("Job", "bare")
    eventually(lambda: not kube.list("Pod"))
    return summarize(applied_at, ran)


def sweep(kube):
    applied_at = time.time()
    watched = Watched(kube, grid(range(TRIALS), TRAINS, trainer=ONE_GPU, limits={"maxConcurrentTrials": GPUS}))
    eventually(lambda: watched.status()["completionTime"], timeout=600, interval=1)
    return summarize(applied_at, spans(trial["status"]["logTail"] for trial in watched.trials()))


def seconds_to_death(kube):
    """Trial 0 reports the best value and ends. Each other prints the time from its losing report until it dies."""
    policy = {"type": "bandit", "slackAmount": 0}
    manifest = grid(range(LOSERS + 1), LOSES, name="losers", earlyTermination=policy, limits={"maxConcurrentTrials": 1})
    watched = Watched(kube, manifest)

    def lifetime(index):
        watched.await_trial(index, phase="Running", timeout=600)
        moments = [
            float(line.split()[1]) for line in kube.logs(watched.await_pod(index), "train", follow="true").splitlines()
        ]
        return moments[-1] - moments[0]

    return [lifetime(index) for index in range(1, LOSERS + 1)]


def operator_metrics(cluster):
    (pod,) = cluster.release.pods()
    path = f"/api/v1/namespaces/{cluster.release.kube.namespace}/pods/{pod['metadata']['name']}:8081/proxy/metrics"
    return cluster.admin.request("GET", path).text


def growth(before, after, name):
    def values(text):
        return {tuple(sample.labels.values()): sample.value for sample in samples(text, name)}

    earlier = values(before)
    return {labels: value - earlier.get(labels, 0) for labels, value in values(after).items()}


def main():
    cluster = LocalCluster()
    with cluster.turn(alone=True), cluster.admin.new_namespace() as kube:
        bare = bare_job(kube)
        before = operator_metrics(cluster)
        ours = sweep(kube)
        between = operator_metrics(cluster)
        deaths = seconds_to_death(kube)
        after = operator_metrics(cluster)

    for key, title in (("idle", "Median GPU idle time"), ("first", "Apply to first code"), ("wall", "Wall time")):
        print(f"{title}: {ours[key]:.2f} s; bare Job {bare[key]:.2f} s; ratio {ours[key] / bare[key]:.2f}")
    requests = growth(before, between, "sweepjob_api_requests_total").items()
    writes = {
        f"{method} {kind}": n / TRIALS for (method, kind), n in requests if n and method != "GET" and kind != "leases"
    }
    print(f"API writes a trial: {sum(writes.values()):.1f}", {name: round(n, 2) for name, n in writes.items()})
    buckets = growth(between, after, "sweepjob_decision_seconds_bucket")
    slowest = next(bound for (bound,), n in buckets.items() if n == max(buckets.values()))
    print(f"Losing report to deletion request: all {LOSERS} within {slowest} s")
    print(f"Losing report to the trainer's death: median {statistics.median(deaths):.2f} s, most {max(deaths):.2f} s")


if __name__ == "__main__":
    main()
