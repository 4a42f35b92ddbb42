from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually


def test_a_condition_names_it_and_the_reports_still_arrive(kube):
    # With no name server, the pod cannot find the operator's Service.
    cut_off = {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"]}}
    script = "log(accuracy=1); log(accuracy=2); time.sleep(40); log(accuracy=3)"
    sweep = Watched(kube, grid(script=script, pod=cut_off))
    stalled = eventually(lambda: sweep.condition("Stalled"), timeout=90)
    assert stalled["reason"] == "MetricsBlocked"
    assert "metrics.channel: annotation" in stalled["message"]
    sweep.await_end()
    assert (sweep.trial()["curve"]["values"], sweep.condition("Stalled")) == ([1, 2, 3], None)
