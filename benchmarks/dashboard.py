"""How long a report takes to draw, and what an update of the dashboard costs, for simulated sweeps of several sizes.

Run it from the repository's root, with chromium on the PATH: python -m benchmarks.dashboard [TRIALS ...]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

from sweepjob.api.result import SweepResult
from sweepjob.client.local import LocalSweep
from sweepjob.dashboard.feed import Feed
from sweepjob.dashboard.page import report_html
from sweepjob.dashboard.view import as_json
from sweepjob.local import locks
from tests.support.browser import chromium
from tests.support.recorded import store, sweep, while_running

RUNS = 3
NEW_TRIALS = 8
# The header comes first, and then the panels in their order. The first screen ends with the parameter importance.
DRAWN = "() => document.querySelector('[data-panel=importance][aria-busy=false]') && performance.now() / 1000"


def first_screen(browser: Browser, path: Path) -> tuple[float, float]:
    """The seconds until the first screen is drawn: by the clock, and of the page's main thread."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(path.as_uri(), wait_until="commit")
    clock = page.wait_for_function(DRAWN, timeout=0).json_value()
    metrics = {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}
    page.close()
    return clock, metrics["TaskDuration"]


def measure_report(browser: Browser, result: SweepResult, path: Path) -> str:
    path.write_text(report_html(result), encoding="utf-8")
    clock, thread = map(statistics.median, zip(*(first_screen(browser, path) for _ in range(RUNS)), strict=True))
    return f"{path.stat().st_size / 1e6:.1f} MB; first screen after {clock:.1f} s, main thread {thread:.1f} s"


def measure_updates(result: SweepResult, folder: Path) -> str:
    """The first, and one after a few more trials. The seconds are the server's processor time."""

    def update() -> str:
        started = time.process_time()
        size = len(as_json(feed.next_update()))
        return f"{size / 1e3:,.0f} kB in {time.process_time() - started:.1f} s"

    running = while_running(result, len(result.trials) - NEW_TRIALS)
    with locks.exclusive(stored := store(running, folder)):
        feed = Feed(LocalSweep(stored))
        first = update()
        stored.save(running.sweep.status, result.trials[-NEW_TRIALS:], time.time())
        return f"first update {first}, next {update()}"


if __name__ == "__main__":
    with chromium() as launched:
        for count in map(int, sys.argv[1:] or (200, 2000, 20000)):
            limits = {"maxTotalTrials": count, "maxConcurrentTrials": 8, "maxFailedTrials": count}
            simulated = sweep(count, limits=limits)
            with tempfile.TemporaryDirectory() as name:
                report = measure_report(launched, simulated, Path(name, "report.html"))
                print(f"{count} trials: {report}; {measure_updates(simulated, Path(name))}")
