from tests.support.sweeps import Watched, grid

# With no name server, the pod cannot find the operator's Service.
CUT_OFF = {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"]}}


def test_a_trial_that_times_out_keeps_its_reports(kube):
    script = "log(accuracy=1); log(accuracy=2); time.sleep(600)"
    sweep = Watched(kube, grid(script=script, pod=CUT_OFF, limits={"trialTimeout": "8s"}))
    assert sweep.await_end()["bestTrial"]["score"] == 2
    assert "warnings" not in sweep.await_trial(phase="Stopped", intervals=2)


def test_a_condition_names_it_and_the_reports_still_arrive(kube):
    script = "log(accuracy=1); log(accuracy=2)\nwhile not is_signalled(): time.sleep(0.1)\nlog(accuracy=3)"
    sweep = Watched(kube, grid(script=script, pod=CUT_OFF))
    sweep.await_stall("MetricsBlocked", "metrics.channel: annotation")
    sweep.signal()
    sweep.await_end()
    assert (sweep.trial()["curve"]["values"], sweep.condition("Stalled")) == ([1, 2, 3], None)
