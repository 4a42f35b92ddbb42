"""The HTML document of the report and of the dashboard."""

import hashlib
from base64 import b64encode
from html import escape

from sweepjob.analysis.comparison import compare_sweeps
from sweepjob.api.result import SweepResult
from sweepjob.dashboard import assets
from sweepjob.dashboard.view import as_json, view_json

_DOCUMENT = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>body {{ margin: 0; }} {style}</style>
</head>
<body>
<div id="sweepjob" class="sweepjob sj-page"><noscript>This page needs JavaScript.</noscript></div>
<script id="data" type="application/json">{data}</script>
<script>{script}</script>
</body>
</html>
"""
_START = 'entry.start(document.getElementById("sweepjob"), JSON.parse(document.getElementById("data").textContent));'


def report_html(result: SweepResult, *others: SweepResult, logs: bool = False) -> str:
    """One self-contained page, which is not allowed to make any request. `logs` adds the end of each trial's log.

    With `others`, the page compares the sweeps, and holds no logs.
    """
    title = ", ".join(each.sweep.metadata.name for each in (result, *others))
    data = as_json(compare_sweeps([result, *others]).to_dict()) if others else view_json(result, logs=logs)
    return _document(title, "report.js", data, connect="'none'")


def dashboard_html(*, read_only: bool) -> str:
    return _document("Sweeps", "dashboard.js", as_json({"readOnly": read_only}), connect="'self'")


def _document(title: str, entry: str, data: str, connect: str) -> str:
    script = f"(() => {{\n{assets.script(entry)}\n{_START}\n}})();"
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # plotly.js compiles its WebGL commands with `Function`, and sets styles inline.
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}' 'unsafe-eval'; style-src 'unsafe-inline'; "
        f"img-src data: blob:; connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
    return _DOCUMENT.format(
        policy=policy,
        title=escape(f"{title} · SweepJob"),
        style=assets.style(),
        data=data.replace("<", r"\u003c"),
        script=script,
    )
