"""Drives the dashboard's page in headless Chromium, as a user would."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.prerequisites import unavailable
from tests.support.waiting import eventually

_FLAGS = ["--disable-quic", "--disable-background-networking", "--enable-unsafe-swiftshader"]
_PATIENCE = 90_000
# WebGL in software takes seconds to start, so only the tests of the 3D scatter have it.
_NO_WEBGL = """{
  const getContext = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
    return kind.includes("webgl") ? null : getContext.call(this, kind, ...rest);
  };
}"""

expect.set_options(timeout=_PATIENCE)


@contextmanager
def chromium():
    path = shutil.which("chromium") or unavailable("chromium is not on PATH: install it to test the pictures")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


class Screen:
    """A window that is tall enough to show every panel."""

    def __init__(self, browser, url, webgl=False, width=1400, height=3300, **options):
        self.page = page = browser.new_page(viewport={"width": width, "height": height}, **options)
        self.errors, self.requests = [], []
        page.set_default_timeout(_PATIENCE)
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("request", lambda request: self.requests.append(request.url))
        if not webgl:
            page.add_init_script(_NO_WEBGL)
        page.goto(url)

    def settle(self):
        self.page.wait_for_function(
            "() => document.querySelector('[data-panel]') && !document.querySelector('[aria-busy=true]')"
        )
        return self

    def panel(self, name):
        return self.page.locator(f"[data-panel={name}]")

    def plotted(self, panel, expression):
        """Evaluates JavaScript on `chart`, the element on which plotly.js keeps what it drew."""
        self.settle()
        return self.panel(panel).locator(".sj-chart").evaluate(f"chart => {expression}")

    def plotted_trials(self, panel):
        return set(self.plotted(panel, "chart.data.flatMap(trace => trace.customdata ?? [])")) - {None}

    def column(self, heading):
        self.settle()
        position = self.page.locator("th").all_inner_texts().index(heading)
        return self.page.locator(f"td:nth-child({position + 1})").all_inner_texts()

    def axis_names(self):
        self.settle()
        return [name.inner_text() for name in sorted(self.page.locator(".sj-axis-name").all(), key=centre)]

    def drag(self, start, end):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=3)
        mouse.up()

    def swipe(self, start, end):
        devtools = self.page.context.new_cdp_session(self.page)
        halfway = [(a + b) / 2 for a, b in zip(start, end, strict=True)]
        for kind, points in (("Start", [start]), ("Move", [halfway]), ("Move", [end]), ("End", [])):
            touches = [{"x": x, "y": y} for x, y in points]
            devtools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})

    def point(self, panel, x, y):
        """Where these values lie on the screen."""
        return self.plotted(
            panel,
            f"""{{
              const {{ xaxis, yaxis }} = chart._fullLayout, box = chart.getBoundingClientRect();
              return [box.x + xaxis._offset + xaxis.d2p({x}), box.y + yaxis._offset + yaxis.d2p({y})];
            }}""",
        )

    def tick(self, axis, label, above=0):
        """The point on an axis of the parallel coordinates where this label is, or some pixels above."""
        self.settle()
        track = self.page.locator(f'[data-axis="{axis}"] .sj-axis-track')
        return centre(track)[0], centre(track.get_by_text(label, exact=True))[1] - above


def centre(locator):
    # A live page may replace the element while it is being measured.
    box = eventually(locator.bounding_box)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
