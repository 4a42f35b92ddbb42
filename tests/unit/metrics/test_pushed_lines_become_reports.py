import json
import math
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.metrics.report import MAX_METRICS_PER_REPORT, Report
from sweepjob.metrics.sources.push.parser import MAX_LINE_BYTES
from tests.support.collecting import append, call, collecting, curve


@pytest.fixture
def collector(tmp_path):
    with collecting(tmp_path) as collector:
        yield collector


def post(collector, body, **options):
    return call(collector.environment["SWEEP_METRICS_URL"], body, **options)


def test_the_file_and_the_url_keep_their_order(collector):
    for value in range(0, 30, 3):
        append(collector, f'{{"accuracy": {value}}}\n')
        assert post(collector, {"accuracy": value + 1}) == (200, {})
        append(collector, f'{{"accuracy": {value + 2}}}\n')
    assert curve(collector.poll()) == list(range(30))
    assert collector.poll() == []


def test_step_is_explicit_and_other_metrics_are_kept(collector):
    append(collector, '{"accuracy": 0.5, "step": 0, "val": {"loss": 2}, "name": "a", "done": true, "none": null}\n')
    assert collector.poll() == [Report({"accuracy": 0.5, "val/loss": 2}, 0)]
    assert collector.notes == ()


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf{"accuracy": 1}\r\n{"accuracy": 2}\r\n',
        b'{"accuracy": 1}\r{"accuracy": 2}\r',
        b'\n  {"accuracy": "1"}  \n\n{"accuracy": 2e0}',
        b'{"accuracy": 1}{"accuracy": 2}',
        b'[{"accuracy": 1}, {"accuracy": 2}]\n',
        b'{"accuracy": 1, "city": "Z\xfcrich"}\n{"accuracy": 2}\n',
        b'{\n  "accuracy": 1,\n  "more": {\n    "loss": 3\n  }\n}\n{\n  "accuracy": 2\n}',
    ],
)
def test_files_as_people_write_them_give_the_same_curve(collector, content):
    append(collector, content)
    assert curve(collector.poll()) == [1, 2]
    assert collector.notes == ()


def test_values_that_are_not_finite_are_intervals(collector):
    append(collector, '{"accuracy": NaN}\n{"accuracy": "-Infinity"}\n{"accuracy": 1e999, "step": NaN}\n')
    reports = collector.poll()
    assert math.isnan(curve(reports)[0])
    assert curve(reports)[1:] == [-math.inf, math.inf]
    assert reports[2].step is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{'accuracy': 0.5}", "Line 2 of $SWEEP_METRICS_FILE was ignored: \"{'accuracy': 0.5}\" is not JSON"),
        (b"accuracy=0.5", "is not JSON"),
        (b'{"accuracy": 0.', "is not JSON"),
        (b"{", "is not JSON"),
        (b"0.5", "is not an object"),
        (b'{"accuracy": [0.5]}', "report one number"),
        (b'{"accuracy": "0,5"}', "report one number"),
        ('{"accuracy": 0.5}'.encode("utf-16"), "not UTF-8"),
        (b"[" * 50_000, "nested too deeply"),
        (b'{"' + b"x" * 251 + b'": 1}', "shorten it to 250"),
        (b'{"accuracy": 0.5, "pad": "' + b"x" * 5 * MAX_LINE_BYTES + b'"}', "longer than 64 KiB"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_bad_line_gets_one_note_and_costs_no_other_line(collector, line, cause):
    append(collector, b'{"accuracy": 1}\n' + line + b"\n" + line + b'\n{"accuracy": 2}\n')
    assert curve(collector.poll()) == [1, 2]
    [note] = collector.notes
    assert cause in note


@pytest.mark.parametrize(("depth", "values"), [(64, [1]), (65, [])])
def test_a_line_may_nest_64_levels_whatever_its_strings_hold(collector, depth, values):
    lists = b"[" * (depth - 1) + b"]" * (depth - 1)
    append(collector, b'{"accuracy": 1, "text": "\\"' + b"[" * 99 + b'", "a": ' + lists + b', "b": ' + lists + b"}\n")
    assert curve(collector.poll()) == values
    assert ("the limit is 64 levels" in str(collector.notes)) == (not values)


@given(st.lists(st.floats(allow_nan=False), max_size=5), st.sampled_from([None, 1]), st.data())
def test_it_does_not_matter_where_writes_are_cut(tmp_path_factory, values, indent, data):
    content = "".join(
        json.dumps({"é}": {"a": 1}, "accuracy": v}, indent=indent, ensure_ascii=False) + "\n" for v in values
    )
    content, reports = content.encode(), []
    with collecting(tmp_path_factory.mktemp("cut")) as collector:
        while content:
            length = data.draw(st.integers(1, len(content)))
            append(collector, content[:length])
            content = content[length:]
            reports += collector.poll()
        assert curve(reports + collector.close(killed=False)) == values
        assert collector.notes == ()


def test_a_line_with_many_metrics_loses_none(collector):
    values = {f"class_{number}": number for number in range(250)} | {"accuracy": 1}
    append(collector, json.dumps(values) + "\n")
    reports = collector.poll()
    assert all(len(report.values) <= MAX_METRICS_PER_REPORT for report in reports)
    assert {name: value for report in reports for name, value in report.values.items()} == values


def test_a_large_file_comes_in_bounded_polls(collector):
    append(collector, "".join(f'{{"accuracy": {value}}}\n' for value in range(20_000)))
    first = collector.poll()
    assert len(first) < 10_000
    assert curve(first + collector.close(killed=False)) == list(range(20_000))


def test_an_overwritten_file_is_read_again_with_a_note(collector):
    path, values = Path(collector.environment["SWEEP_METRICS_FILE"]), []
    for value in (0.25, 0.5, 0.125):
        path.write_text(f'{{"accuracy": {value}}}\n')
        values += curve(collector.poll())
    assert values == [0.25, 0.5, 0.125]
    assert 'mode "a"' in collector.notes[0]


def test_a_history_that_is_written_out_again_counts_once(collector):
    path, values = Path(collector.environment["SWEEP_METRICS_FILE"]), []
    for length in (1, 0, 2, 1, 3):
        path.write_text("".join(f'{{"accuracy": {value}}}\n' for value in range(length)))
        values += curve(collector.poll())
    assert values == [0, 1, 2]


def test_a_link_in_place_of_the_file_is_not_followed(collector, tmp_path):
    (tmp_path / "private").write_text("private text\n")
    path = Path(collector.environment["SWEEP_METRICS_FILE"])
    path.symlink_to(tmp_path / "private")
    assert collector.poll() == []
    assert "cannot be read" in collector.notes[0]
    assert "private text" not in str(collector.notes)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [(b"accuracy=1", 400, "is not JSON"), (b" " * (MAX_LINE_BYTES + 1), 413, "64 KiB"), (None, 405, "it is a GET")],
    ids=["form", "large", "get"],
)
def test_a_bad_request_is_told_why(collector, body, status, cause):
    answered, reply = post(collector, body)
    assert answered == status
    assert cause in reply["message"]
    assert collector.notes == (reply["message"],)


def test_a_chunked_request_is_read(collector):
    assert post(collector, iter([b'{"accur', b'acy": 1}']))[0] == 200
    assert curve(collector.poll()) == [1]


def test_only_who_knows_the_url_can_report(collector):
    url = urlsplit(collector.environment["SWEEP_METRICS_URL"])
    assert url.hostname == "127.0.0.1"
    assert call(url._replace(path="/metrics").geturl(), {"accuracy": 1})[0] == 404
    assert collector.poll() == []


def test_idle_connections_do_not_lock_out_a_new_one(collector):
    url = urlsplit(collector.environment["SWEEP_METRICS_URL"])
    idle = [socket.create_connection((url.hostname, url.port)) for _ in range(100)]
    assert post(collector, {"accuracy": 1})[0] == 200
    assert idle[0].recv(1) == b""
    for connection in idle:
        connection.close()


@pytest.mark.parametrize("source", ["stdout", "mlflow", "tensorboard"])
def test_pushed_metrics_do_not_count_under_another_source(tmp_path, source):
    with collecting(tmp_path, source) as collector:
        append(collector, '{"accuracy": 1}\n')
        assert post(collector, {"accuracy": 2})[0] == 200
        assert collector.poll() == []
        assert "set spec.metrics.source: push" in collector.notes[0]


def test_a_proxy_is_kept_away_from_loopback(tmp_path):
    with collecting(tmp_path, environment={"HTTP_PROXY": "http://proxy", "NO_PROXY": ".example"}) as collector:
        assert collector.environment["no_proxy"] == collector.environment["NO_PROXY"] == ".example,127.0.0.1"
