import itertools
import json
import signal
import threading
from contextlib import contextmanager

import pytest

import sweepjob
from sweepjob.api import names
from tests.support.operator import OperatorProcess, StandIn, batch
from tests.support.proxy import FaultyProxy
from tests.support.sweeps import Watched, grid
from tests.support.waiting import consistently, eventually


@pytest.fixture
def start_operator(release, tmp_path):
    numbers = itertools.count()
    return lambda **variables: OperatorProcess(release, tmp_path / f"{next(numbers)}.log", **variables)


def random_sweep(total, concurrent):
    return grid(
        searchSpace={"x": {"type": "uniform", "min": 0, "max": 1}},
        sampling={"algorithm": "random"},
        limits={"maxTotalTrials": total, "maxConcurrentTrials": concurrent},
        metrics={"channel": "annotation"},
    )


@contextmanager
def pods_that_train(sweep):
    """Plays every pod of the sweep, whatever the operator is doing. Gives the number of pods alive at each look."""
    alive, stop = [], threading.Event()

    def play():
        while not stop.wait(0.1):
            pods = [pod for pod in sweep.owned("Pod") if pod["status"]["phase"] in ("Pending", "Running")]
            alive.append(len(pods))
            for pod in pods:
                train(sweep, pod)

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield alive
    finally:
        stop.set()
        thread.join()


def train(sweep, pod):
    name, is_running = pod["metadata"]["name"], pod["status"]["phase"] == "Running"
    x = next(float(each["value"]) for each in pod["spec"]["containers"][1]["env"] if each["name"] == "SWEEP_PARAM_X")
    reports = batch(0, [x, 2 * x, 3 * x], final=True) if is_running else batch(0, [x])
    sweep.kube.patch("Pod", name, {"metadata": {"annotations": {names.REPORTS_ANNOTATION: reports}}})
    stand_in = StandIn(sweep, None, name=name)
    stand_in.exit() if is_running else stand_in.start()


def assert_nothing_lost_or_doubled(sweep, manifest, alive):
    status = sweep.await_end()
    manifest["spec"]["sampling"]["seed"] = status["seed"]
    expected = sweepjob.simulate(manifest, lambda chosen: [chosen["x"] * n for n in (1, 2, 3)])
    assert [(trial["spec"]["parameters"], trial["status"]["curve"]["values"]) for trial in sweep.trials()] == [
        (trial.spec.parameters, trial.status.curve.values) for trial in expected.trials
    ]
    assert {trial["status"]["attempt"] for trial in sweep.trials()} == {1}
    assert status["bestTrial"]["score"] == expected.best_trial.status.score
    assert max(alive) <= manifest["spec"]["limits"]["maxConcurrentTrials"]


def test_killed_just_after_any_of_its_writes(kube, start_operator, release):
    manifest = random_sweep(total=14, concurrent=3)
    sweep = Watched(kube, manifest)
    with FaultyProxy(release) as proxy, start_operator(KUBECONFIG=proxy.kubeconfig) as operator:
        with pods_that_train(sweep) as alive:
            for writes in (1, 1, 2, 1, 2, 3, 4, 5, 7):
                assert proxy.after_writes(writes, operator.process.kill).wait(60)
                operator.stop()
                operator.start()
            sweep.await_end()
        assert_nothing_lost_or_doubled(sweep, manifest, alive)


def test_the_seed_is_stored_before_any_trial(kube, start_operator, release):
    sweep = Watched(kube, random_sweep(total=1, concurrent=1))
    with FaultyProxy(release) as proxy:
        operator = start_operator(KUBECONFIG=proxy.kubeconfig, SWEEPJOB_WATCH_NAMESPACES=json.dumps([kube.namespace]))
        killed = proxy.after_writes(1, lambda: operator.process.kill())
        with operator:
            assert killed.wait(60)
    status = sweep.status()
    assert ("seed" in status, status.get("observedGeneration"), sweep.trials()) == (True, None, [])


def test_errors_lost_answers_and_expired_watches_only_delay_it(kube, start_operator, release):
    manifest = random_sweep(total=8, concurrent=4)
    sweep = Watched(kube, manifest)
    with FaultyProxy(release, fault_rate=0.25) as proxy, start_operator(KUBECONFIG=proxy.kubeconfig):
        with pods_that_train(sweep) as alive:
            sweep.await_end(timeout=270)
        assert_nothing_lost_or_doubled(sweep, manifest, alive)
        assert set(proxy.faults) == {401, 410, 429, 500, 503, "lost answer"}


def test_it_outlasts_a_restart_of_the_api_server(kube, control_plane, start_operator):
    with start_operator() as operator:
        sweep = Watched(kube, grid([1, 2], earlyTermination={"type": "median"}))
        winner, loser = (StandIn(sweep, operator, index).start() for index in range(2))
        winner.report(0.9)
        loser.report()
        control_plane.stop_apiserver()
        try:
            loser.report(0.1)
            eventually(lambda: operator.metric("sweepjob_leader") == 0)
        finally:
            control_plane.start_apiserver()
        winner.finish(0.95)
        sweep.await_end()
        assert [trial["status"]["phase"] for trial in sweep.trials()] == ["Succeeded", "Stopped"]
        assert operator.process.poll() is None


def test_after_a_restart_it_asks_again_for_what_it_had_not_stored(kube, start_operator):
    with start_operator() as operator:
        sweep = Watched(kube, grid([1, 2], earlyTermination={"type": "median", "delayEvaluation": 2}))
        winner, loser = (StandIn(sweep, operator, index).start() for index in range(2))
        winner.finish(0.8, 0.9, 0.9)
        loser.report(0.1)
        sweep.await_trial(1, intervals=1)
        operator.stop()
        operator.start()
        loser.report()
        assert operator.post(loser.token, batch(5, [0.3])).json() == {"received": 1, "stored": 1}
        assert operator.post(loser.token, batch(1, [0.2])).json() == {"received": 2, "stored": 1}
        verdict = sweep.await_trial(1, phase="Stopped")["verdict"]
        assert verdict == {"policy": "median", "interval": 2, "value": 0.2, "threshold": pytest.approx(0.5)}


def test_after_a_restart_it_awaits_the_reports_that_may_have_reached_the_target(kube, start_operator):
    with start_operator() as operator:
        manifest = grid([1, 2], limits={"maxConcurrentTrials": 1})
        manifest["spec"]["objective"]["target"] = 0.9
        sweep = Watched(kube, manifest)
        pod = StandIn(sweep, operator).start()
        sweep.await_trial(phase="Running")
        operator.stop()
        sweep.edit(limits={"maxConcurrentTrials": 2})
        operator.start()
        eventually(lambda: sweep.status()["observedGeneration"] == 2)
        pod.finish(0.95)
        assert (sweep.await_end()["reason"], len(sweep.trials())) == ("TargetReached", 1)


def test_pods_lost_while_it_was_away_cost_nothing(kube, start_operator):
    with start_operator() as operator:
        trial = {"nodes": 2, "outputs": {"claimName": "models"}}
        sweep = Watched(kube, grid(trial=trial, limits={"maxFailedTrials": 0}))
        pods = eventually(lambda: len(pods := sweep.owned("Pod")) == 2 and pods)
        first, second = (
            StandIn(sweep, operator, name=name).start() for name in sorted(p["metadata"]["name"] for p in pods)
        )
        sweep.await_trial(phase="Running")
        operator.stop()
        first.exit(0)
        kube.delete("Pod", second.name)
        eventually(lambda: not kube.exists("Pod", second.name))
        operator.start()
        sweep.await_trial(attempt=2, failures=0, outputs=f"sweep/{sweep.trial_name()}")


def test_a_frozen_leader_is_replaced_and_writes_nothing_when_it_thaws(kube, start_operator):
    with start_operator() as leader:
        leader.await_leadership()
        with start_operator(SWEEPJOB_POD_NAME="standby") as standby:
            sweep = Watched(kube, grid([1, 2], limits={"maxConcurrentTrials": 1}))
            pod = StandIn(sweep, leader).start()
            pod.report(0.1)
            eventually(lambda: standby.metric("sweepjob_leader") == 0)
            assert standby.post(pod.token, batch(0, [])).status_code == 503

            leader.process.send_signal(signal.SIGSTOP)
            pod.operator = standby
            pod.finish(0.2)
            record = sweep.await_trial(phase="Succeeded", intervals=2)
            leader.process.send_signal(signal.SIGCONT)
            assert leader.process.wait(60) == 1
            StandIn(sweep, standby, 1).start().finish(0.3)
            assert (sweep.await_end()["progress"], sweep.trial()) == ("2/2", record)


def test_a_leader_that_cannot_renew_its_lease_writes_nothing_until_it_can(kube, start_operator, release):
    with FaultyProxy(release) as proxy, start_operator(KUBECONFIG=proxy.kubeconfig) as operator:
        operator.await_leadership()
        proxy.refuses_leases = True
        eventually(lambda: operator.metric("sweepjob_leader") == 0)
        sweep = Watched(kube, grid())
        consistently(lambda: sweep.trials() == [], duration=3)
        proxy.refuses_leases = False
        sweep.await_pod()


def test_it_keeps_to_the_listed_namespaces(kube, admin, start_operator):
    with admin.new_namespace() as other, start_operator(SWEEPJOB_WATCH_NAMESPACES=json.dumps([kube.namespace])):
        outside, inside = Watched(other, grid()), Watched(kube, grid())
        inside.await_pod()
        consistently(lambda: outside.trials() == [], duration=1)
