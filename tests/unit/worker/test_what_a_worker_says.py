import json
import os
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from sweepjob.metrics.batch import Batch
from sweepjob.metrics.report import Report
from sweepjob.worker import logs
from sweepjob.worker.protocol import Account, Ending, Update

ACCOUNT = Account(Batch(3, [Report({"loss": 0.5}, 2)], True), 10.0, 11.0, "bye", Ending(12.0, 137, "", False, True))
UPDATE = Update(7, 13.0, {"a-1": False, "b-1": True}, {"a-1": ACCOUNT}, 4, "Trials start with torch imported.")
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=8,
)


def test_an_update_survives_the_wire():
    assert Update.decode(UPDATE.encode().encode()) == UPDATE


@given(st.sampled_from(["update", "account", "ending"]), st.integers(0, 4), ANY_JSON)
def test_a_damaged_update_is_refused_or_harmless(part, position, value):
    fields = json.loads(UPDATE.encode())
    {"update": fields, "account": fields[3]["a-1"], "ending": fields[3]["a-1"][4]}[part][position] = value

    with suppress(ValueError):
        update = Update.decode(json.dumps(fields).encode())
        assert all(type(account.log_tail) in (str, type(None)) for account in update.accounts.values())
        assert all(type(account.printed_at) in (float, type(None)) for account in update.accounts.values())
        assert Update.decode(update.encode().encode()) == update


def test_each_trials_log_can_be_picked_out_of_the_workers(tmp_path, capfdbinary):
    files = {name: (tmp_path / name).open("ab", buffering=0) for name in ("a-1", "a-10")}
    echoes = {name: logs.Echo(name, tmp_path / name) for name in files}
    for name, text in [("a-1", b"hal"), ("a-10", b"[a-1]\n10%\r20%\r"), ("a-1", b"f\r"), ("a-1", b"\n\nend")]:
        files[name].write(text)
        echoes[name].copy()
    for name, echo in echoes.items():
        echo.close()
        files[name].close()
    whole = capfdbinary.readouterr().out

    assert b"".join(logs.lines_of("a-1", (bytes([byte]) for byte in whole))) == b"half\n\nend\n"
    assert b"".join(logs.lines_of("a-10", [whole])) == b"[a-1]\n10%\n20%\n"


def test_a_long_log_gives_its_disk_back(tmp_path, monkeypatch, capfdbinary):
    monkeypatch.setattr("sweepjob.process.logs.KEPT_BYTES", 2**16)
    (log := tmp_path / "log").write_bytes(b"line\n" * 2**18)
    echo = logs.Echo("a-1", log)
    while echo.copy():
        pass
    echo.free(read_by_others=log.stat().st_size)
    echo.close()

    assert os.stat(log).st_blocks * 512 <= 4 * 2**16  # noqa: PTH116
    assert log.read_bytes().endswith(b"line\n" * 10_000)
