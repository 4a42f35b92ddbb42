from tests.support.sweeps import Watched, evict, grid
from tests.support.waiting import eventually

RENDEZVOUS = """
    import socket
    rank, master = int(os.environ["NODE_RANK"]), (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    assert [os.environ[f"PET_{name}"] for name in ("NNODES", "NODE_RANK", "MASTER_ADDR")] == ["2", str(rank), master[0]]
    if rank == 0:
        peer, _ = socket.create_server(("", master[1])).accept()
        log(accuracy=x + float(peer.recv(100)))
    else:
        while True:
            try:
                peer = socket.create_connection(master, timeout=2)
                break
            except OSError:
                time.sleep(0.2)
        peer.sendall(str(10 * attempt).encode())
        log(accuracy=1000)
"""


def test_two_pods_meet_and_only_the_first_reports(kube):
    sweep = Watched(kube, grid([1, 2], RENDEZVOUS, trial={"nodes": 2}))
    sweep.await_end()
    assert [trial["status"]["curve"]["values"] for trial in sweep.trials()] == [[11], [12]]


def test_losing_one_pod_restarts_all_at_no_charge(kube):
    script = RENDEZVOUS + "    time.sleep(300 if attempt == 1 else 0)"
    sweep = Watched(kube, grid(script=script, trial={"nodes": 2}, limits={"maxFailedTrials": 0}))
    sweep.await_trial(intervals=1)
    (worker,) = kube.list("Pod", "batch.kubernetes.io/job-completion-index=1")
    evict(kube, worker["metadata"]["name"])
    sweep.await_end()
    sweep.await_trial(attempt=2, failures=0, score=21)


def test_one_pods_crash_fails_the_trial_with_that_pods_log(kube):
    script = RENDEZVOUS + "    sys.exit('NCCL error') if rank else time.sleep(300)"
    sweep = Watched(kube, grid(script=script, trial={"nodes": 2}))
    sweep.await_trial(phase="Failed", attempt=1, exitCode=1, logTail="NCCL error\n")
    eventually(lambda: not sweep.owned("Pod"))
