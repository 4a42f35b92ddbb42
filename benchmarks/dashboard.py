"""How long a report takes to draw, for simulated sweeps of several sizes.

Run it from the repository's root, with chromium on the PATH: python -m benchmarks.dashboard [TRIALS ...]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser

from sweepjob.dashboard.page import report_html
from tests.support.browser import chromium
from tests.support.recorded import sweep

RUNS = 3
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


def measure(browser: Browser, trials: int, path: Path) -> None:
    result = sweep(trials, limits={"maxTotalTrials": trials, "maxConcurrentTrials": 8, "maxFailedTrials": trials})
    path.write_text(report_html(result), encoding="utf-8")
    clock, thread = map(statistics.median, zip(*(first_screen(browser, path) for _ in range(RUNS)), strict=True))
    print(
        f"{trials} trials: {path.stat().st_size / 1e6:.1f} MB; "
        f"first screen after {clock:.1f} s, main thread {thread:.1f} s"
    )


if __name__ == "__main__":
    with chromium() as launched, tempfile.TemporaryDirectory() as folder:
        for count in map(int, sys.argv[1:] or (200, 2000, 20000)):
            measure(launched, count, Path(folder, "report.html"))
