import pytest

from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

pytestmark = pytest.mark.alone

COUNTS = """
    import itertools
    for count in itertools.count(1):
        {report}
        time.sleep(0.1)
        if is_signalled():
            break
    print("counted", count)
"""


def counting_sweep(kube, name, workers=None, **metrics):
    report = 'print(f"accuracy={count}")' if metrics.get("source") == "stdout" else "log(accuracy=count)"
    return Watched(kube, grid(script=COUNTS.format(report=report), name=name, metrics=metrics, workers=workers))


@pytest.fixture
def sweeps(kube):
    sweeps = [
        counting_sweep(kube, "http"),
        counting_sweep(kube, "annotation", channel="annotation"),
        counting_sweep(kube, "stdout", source="stdout"),
        counting_sweep(kube, "worker", workers={"count": 1}),
    ]
    await_progress(sweeps)
    return sweeps


def await_progress(sweeps):
    for sweep, before in [(sweep, eventually(sweep.trial).get("intervals", 0)) for sweep in sweeps]:
        eventually(lambda: sweep.trial()["intervals"] > before, timeout=90)  # noqa: B023


def finish(sweeps):
    for sweep in sweeps:
        sweep.signal(index=None)


def assert_every_report_counted_once(sweeps):
    for sweep in sweeps:
        sweep.await_end()
        trial = sweep.trial()
        count = int(trial["logTail"].split()[-1])
        assert (trial["attempt"], trial["intervals"], trial["score"], trial.get("warnings")) == (1, count, count, None)
        assert trial["curve"]["values"] == list(range(1, min(count, 200) + 1))


def test_reports_from_trials_that_ended_while_it_was_uninstalled_arrive(kube, cluster, release, sweeps):
    doomed = counting_sweep(kube, "doomed")
    doomed.await_pod()
    values = release.values()
    release.uninstall()
    eventually(lambda: not release.pods())

    finish(sweeps)
    eventually(lambda: all(sweep.owned("Pod")[0]["status"]["phase"] == "Succeeded" for sweep in sweeps[:-1]))
    eventually(lambda: "counted" in kube.logs(sweeps[-1].await_pod(index=None)))
    assert all(sweep.trial()["phase"] == "Running" for sweep in sweeps)
    kube.delete("SweepJob", doomed.name)
    eventually(lambda: not (kube.exists("SweepJob", doomed.name) or doomed.trials() or doomed.owned("Pod")))

    release.install(values)
    assert_every_report_counted_once(sweeps)


def test_an_upgrade_to_two_replicas_and_the_leaders_loss_lose_nothing(cluster, release, sweeps):
    def leader():
        return release.kube.list("Lease")[0]["spec"].get("holderIdentity")

    old = leader()
    release.install(release.values() | {"replicas": 2, "podLabels": {"upgraded": "yes"}})
    cluster.await_operator()
    first = eventually(lambda: leader() != old and leader())
    await_progress(sweeps)

    release.kube.delete("Pod", first, gracePeriodSeconds=0)
    eventually(lambda: leader() not in (first, None))
    await_progress(sweeps)
    finish(sweeps)
    assert_every_report_counted_once(sweeps)
