import pytest

from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader


@pytest.mark.parametrize(
    ("pattern", "line", "report"),
    [
        (r"Accuracy: \d+/\d+ \((\d+%)\)", "Accuracy: 9871/10000 (99%)", Report({"acc": 99})),
        (r"│ +(\w+) +│ +(\S+)", "│  acc  │  0.9 │", Report({"acc": 0.9})),
        (r"(\w+) is ((\d)(\.\d)?)", "acc is 0.9, loss is 2", Report({"acc": 0.9, "loss": 2})),
        (r"(?P<step>\d+) (?P<acc>\S+) (?P<loss>\S+)", "3 0.9 2", Report({"acc": 0.9, "loss": 2}, 3)),
        (r"(?P<value>\S+) of (?P<name>\w+)", "0.9 of acc", Report({"acc": 0.9})),
        (r"score (?P<value>\S+) (?P<loss>\S+)", "score 0.9 2", Report({"acc": 0.9, "loss": 2})),
        (r"^score (\S+)$", "score 0.1\r\x1b[1mscore 0.9\x1b[0m\r", Report({"acc": 0.9})),
        (r"^score (\S+)$", "acc=0.1\nscore 0.9", Report({"acc": 0.9})),
    ],
)
def test_groups_give_names_and_values(pattern, line, report):
    assert LogReader("acc", [pattern]).feed(f"{line}\n".encode()) == [report]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "not a valid"),
        ("(?<=a)(b)", "no lookaround"),
        ("acc", "no group"),
        ("(.{999})", "too large"),
        ("(?P<loss>.)", "primary metric"),
    ],
)
def test_a_bad_pattern_is_named(pattern, cause, capfd):
    with pytest.raises(ValueError, match=cause) as raised:
        LogReader("acc", [pattern])
    assert repr(pattern) in str(raised.value)
    assert capfd.readouterr().err == ""


def test_a_match_that_is_no_number_gets_a_note():
    reader = LogReader("acc", [r"acc (\S+)"])
    assert reader.feed(b"acc 0.9,\n") == []
    assert "'0.9,', which is not a number" in reader.notes[0]


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert LogReader("acc", ["^((a+)+)+b"]).feed(b"a" * 60_000 + b"\n") == []


def test_a_slow_pattern_is_given_up_and_the_others_go_on(monkeypatch):
    cpu_seconds = iter([0, 60, 60])
    monkeypatch.setattr("time.thread_time", lambda: next(cpu_seconds, 60))
    reader = LogReader("acc", [r"(?P<loss>\d)", r"acc (\d)"])
    assert reader.feed(b"acc 1\nacc 2\n") == [Report({"acc": 1}), Report({"acc": 2})]
    assert "too slow" in reader.notes[0]
