import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sweepjob
from tests.support.local_sweeps import UNTIL_RELEASED, cli, manifest, run
from tests.support.waiting import eventually

KEPT = 2**16
LINES = 200_000


def test_each_attempt_has_its_own_log():
    script = 'echo "attempt $SWEEP_ATTEMPT"; [ $SWEEP_ATTEMPT = 2 ] && report 1'
    run(manifest(script, [1], trial={"retries": 1}))

    assert cli("logs", "sweep").stdout == "attempt 2\n"
    assert cli("logs", "sweep", 0, "--attempt", 1).stdout == "attempt 1\n"
    assert "has no attempt 3: its latest is 2" in cli("logs", "sweep", 0, "--attempt", 3).stderr
    assert "has no node 1" in cli("logs", "sweep", 0, "--node", 1).stderr


@pytest.mark.parametrize("source", ["push", "stdout"])
def test_a_runaway_log_keeps_its_start_its_end_and_all_its_reports(source, monkeypatch):
    monkeypatch.setattr("sweepjob.process.logs.KEPT_BYTES", KEPT)
    half = f"seq {LINES}; echo accuracy=1; report 1; "
    script = f"{half} {half} {UNTIL_RELEASED} echo done"
    printed = 2 * ("".join(f"{number}\n" for number in range(1, LINES + 1)) + "accuracy=1\n").encode()
    log = Path(".sweepjob/sweep/trials/0/attempt-1/log.txt")

    def check(text, whole):
        start, size, end = re.split(rb"\[sweepjob: ([0-9,]+) bytes are left out here\]\n", text)
        assert whole.startswith(start[:-1])
        assert whole.endswith(end)
        assert min(len(start), len(end)) > KEPT - 10
        return len(start) + int(size.replace(b",", b"")) + len(end) - len(whole)

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run, manifest(script, [1], metrics={"source": source}))
        try:
            eventually(lambda: log.exists() and log.stat().st_size == len(printed))
            eventually(lambda: log.stat().st_blocks * 512 <= 4 * KEPT)
            # The start ends in the middle of a line, and so gains a newline.
            assert check(b"".join(sweepjob.get("sweep").logs(0)), printed) == 1
        finally:
            Path("release").touch()

    assert outcome.result().trials[0].status.intervals == 2
    assert check(log.read_bytes(), printed + b"done\n") == 0
    assert log.stat().st_size < 3 * KEPT
