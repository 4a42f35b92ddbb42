"""A collector in a scratch folder, and a trainer's ways to talk to it."""

import json
import urllib.error
import urllib.request
from contextlib import contextmanager

from sweepjob.metrics.collector import Collector
from sweepjob.metrics.settings import CollectorSettings


@contextmanager
def collecting(
    folder, source="push", primary_metric="accuracy", environment=None, since=None, printout=None, **settings
):
    """Its output folder is `folder / "output"`, and the trainer starts in `folder`."""
    scratch = folder / f"scratch-{len(list(folder.glob('scratch-*')))}"
    scratch.mkdir(parents=True)
    (folder / "output").mkdir(exist_ok=True)
    collector = Collector(
        CollectorSettings(source, primary_metric, "sweep-0", **settings),
        scratch=scratch,
        output=folder / "output",
        workdir=folder,
        environment=environment,
        since=since,
        printout=printout,
    )
    try:
        yield collector
    finally:
        collector.close(killed=False)


def append(collector, data):
    with open(collector.environment["SWEEP_METRICS_FILE"], "ab") as file:  # noqa: PTH123
        file.write(data.encode() if isinstance(data, str) else data)


def call(url, body=None, **options):
    """The status and the JSON of the reply."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, data, **options), timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        with error:
            return error.status, json.load(error)


def curve(reports, name="accuracy"):
    return [report.values[name] for report in reports if name in report.values]
