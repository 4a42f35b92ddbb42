import asyncio

from prometheus_client import REGISTRY

from sweepjob.api.names import SWEEP_UID_LABEL
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import PODS, ApiServer
from tests.support import manifests


def name_of(body):
    return body["metadata"]["name"]


def unreadable(body):
    raise ValueError(name_of(body))


def lists_so_far():
    return REGISTRY.get_sample_value("sweepjob_api_requests_total", {"method": "GET", "resource": "pods"}) or 0


def test_one_call_serves_many_sweeps_and_none_disturbs_another(kube, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
    for name in ("a-0", "a-1", "b-0", "broken-0", "gone-0", "unasked-0"):
        kube.create(manifests.pod(name, labels={SWEEP_UID_LABEL: name.partition("-")[0]}))
    readers = {"a": name_of, "b": name_of, "empty": name_of, "broken": unreadable, "gone": name_of}

    async def ask_together():
        async with ApiServer.connect() as api:
            lister, path = Lister(api), PODS.path(kube.namespace)
            asks = [asyncio.create_task(lister.of_sweep(path, uid, read)) for uid, read in readers.items()]
            await asyncio.sleep(0)
            asks[-1].cancel()
            return await asyncio.gather(*asks, return_exceptions=True)

    before = lists_so_far()
    a, b, empty, broken, _ = asyncio.run(ask_together())
    assert lists_so_far() == before + 1
    assert (a[0], b[0], empty[0], repr(broken)) == (["a-0", "a-1"], ["b-0"], [], "ValueError('broken-0')")
