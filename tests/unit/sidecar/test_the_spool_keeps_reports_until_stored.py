from hypothesis import given
from hypothesis import strategies as st

from sweepjob.metrics.batch import LOG_PREFIX, MAX_BATCH_BYTES, MAX_NOTE_LENGTH, MAX_NOTES, Batch
from sweepjob.metrics.report import MAX_METRICS_PER_REPORT, MAX_NAME_LENGTH, Report
from sweepjob.sidecar.leftovers import leftover_lines
from sweepjob.sidecar.spool import Spool
from tests.support.collecting import curve

FINAL = Batch(0, [], final=True)


def leftovers(spool, envelope=FINAL):
    lines = list(leftover_lines(spool, envelope, "accuracy"))
    spool.close()
    batches = [Batch.decode(line.removeprefix(LOG_PREFIX)) for line in lines]
    assert [batch.first for batch in batches] == [spool.start] + [batch.end for batch in batches[:-1]]
    assert [batch.final for batch in batches] == [False] * (len(batches) - 1) + [True]
    return lines, batches, [report for batch in batches for report in batch.reports]


@given(st.lists(st.tuples(st.sampled_from(["append", "read", "forget"]), st.integers(0, 12))))
def test_it_behaves_like_a_list(tmp_path_factory, operations):
    spool, model, stored = Spool(tmp_path_factory.mktemp("spool") / "reports", "accuracy"), [], 0
    for operation, number in operations:
        if operation == "append":
            reports = [Report({"accuracy": (len(model) + index) / 7}) for index in range(number)]
            spool.append(reports)
            model += reports
        elif operation == "forget":
            spool.forget(stored + number - 3)
            stored = min(max(stored, stored + number - 3), len(model))
        elif (first := stored + number) < len(model):
            reports = spool.read(first, 100)
            assert reports == model[first : first + max(1, len(reports))]
    assert leftovers(spool)[2] == model[stored:]


def test_the_largest_report_and_notes_fit_in_batches(tmp_path):
    names = [chr(0x1F600 + number) * MAX_NAME_LENGTH for number in range(MAX_METRICS_PER_REPORT - 1)]
    spool = Spool(tmp_path / "reports", "accuracy")
    spool.append([Report(dict.fromkeys([*names, "accuracy"], 1), 5)])
    _, _, reports = leftovers(spool, FINAL._replace(notes=("😀" * MAX_NOTE_LENGTH,) * MAX_NOTES))
    assert [name for report in reports for name in report.values] == [*names, "accuracy"]


def test_a_hundred_thousand_reports_fit_in_one_log_file(tmp_path):
    spool = Spool(tmp_path / "reports", "accuracy")
    others = dict.fromkeys(["training_loss", "validation_loss", "learning_rate"], 1 / 3)
    values = [step / 7 for step in range(100_000)]
    spool.append([Report(others | {"accuracy": value}, step) for step, value in enumerate(values)])

    lines, batches, reports = leftovers(spool)
    assert sum(map(len, lines)) < 10 * 1024 * 1024 - 4 * MAX_BATCH_BYTES
    assert curve(reports) == values
    assert reports[-1] == Report(others | {"accuracy": values[-1]}, 99_999)
    assert "only the primary metric" in batches[-1].notes[0]
