import random
import re

import sweepjob
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

ROTATED, STOPPED, SHORT, LONG, RETRIED = VALUES = range(5)
LINES = {ROTATED: 1500, STOPPED: 2000, SHORT: 2, LONG: 5000, RETRIED: 3}
SCRIPT = f"""
    import random
    signal.signal(signal.SIGTERM, lambda *_: print("saved") or sys.exit())
    while x == {ROTATED} and not os.path.exists("/dev/shm/followed"):
        time.sleep(0.1)
    for number in range({LINES}[x]):
        print(attempt, number, random.Random(number).randbytes(4000 if x == {ROTATED} else 4).hex(), flush=True)
    log(accuracy=x)
    if x in ({ROTATED}, {STOPPED}):
        while not is_signalled():
            time.sleep(0.1)
        print("signalled")
    sys.exit(x == {RETRIED} and attempt == 1)
"""


def printed(index, attempt=1):
    noise = (random.Random(number).randbytes(4000 if index == ROTATED else 4).hex() for number in range(LINES[index]))
    return "".join(f"{attempt} {number} {text}\n" for number, text in enumerate(noise)).encode()


def test_every_attempts_log_is_whole_or_has_its_start_and_its_end(kube):
    options = {"script": SCRIPT, "trial": {"retries": 1}}
    sweeps = [
        Watched(kube, grid(VALUES, name="jobs", limits={"maxConcurrentTrials": 5}, **options)),
        Watched(kube, grid(VALUES, name="workers", workers={"count": 1, "trialsEach": 3}, **options)),
    ]
    for sweep in sweeps:
        handle = sweepjob.get(sweep.name, namespace=kube.namespace, kubeconfig=kube.environment["KUBECONFIG"])
        sweep.await_trial(STOPPED, intervals=1)
        handle.stop(STOPPED)
        sweep.await_trial(STOPPED, phase="Stopped")
        pod = sweep.await_pod(ROTATED if sweep.name == "jobs" else None)
        eventually(lambda pod=pod: kube.get("Pod", pod)["status"]["phase"] == "Running")
        kube.kubectl("exec", pod, "--", "touch", "/dev/shm/followed")
        sweep.await_trial(ROTATED, intervals=1)
        eventually(lambda pod=pod: not re.search(r"(^|\] )1 0 \w{8000}", kube.logs(pod, "train", limitBytes=200_000)))
        kube.kubectl("exec", pod, "--", "touch", "/dev/shm/signal", check=False)
        sweep.await_end()
        eventually(lambda sweep=sweep: sweep.owned("Pod") == [])

        def read(index, handle=handle, **which):
            return b"".join(handle.logs(index, **which))

        assert [read(index) for index in (SHORT, LONG)] == [printed(SHORT), printed(LONG)]
        assert read(STOPPED) == printed(STOPPED) + b"saved\n"
        assert (read(RETRIED, attempt=1), read(RETRIED)) == (printed(RETRIED), printed(RETRIED, attempt=2))
        whole = printed(ROTATED) + b"signalled\n"
        start, size, end = re.split(rb"\[sweepjob: ([0-9,]+) bytes are left out here\]\n", read(ROTATED))
        assert (start, end) == (whole[: len(start)], whole[len(start) + int(size.replace(b",", b"")) :])
        assert min(len(start), len(end)) > 500_000
        assert not kube.exists("SweepLog", f"{sweep.trial_name(SHORT)}-1")

        handle.delete()
        eventually(lambda sweep=sweep: sweep.owned("SweepLog") == [])
