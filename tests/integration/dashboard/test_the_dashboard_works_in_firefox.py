from sweepjob.local import locks
from tests.support.firefox import firefox
from tests.support.recorded import store, sweep, while_running
from tests.support.waiting import eventually


def test_it_draws_filters_follows_and_steers(server, own_folder, tmp_path):
    result = sweep(30)
    with locks.exclusive(stored := store(while_running(result, 20), own_folder)), firefox(tmp_path / "profile") as tab:
        tab.open(server.url)
        for panel in ("curves", "progress", "parallel", "scatter"):
            tab.box(f"[data-panel={panel}][aria-busy=false] .trace")
        tab.drag('[data-axis="optimizer.name"] .sj-axis-track', 0.2, 0.1, -0.02)
        tab.evaluate("getSelection().selectAllChildren(document.querySelector('h1'))")

        store(while_running(result, 30), own_folder)
        matching = sum(trial.spec.parameters["optimizer"]["name"] == "sgd" for trial in result.trials)
        eventually(lambda: tab.text("[role=status]") == f"{matching} of 30 trials")
        assert tab.evaluate("getSelection().toString()") == "resnet"

        tab.click(".sj-top .sj-actions button")
        eventually(lambda: stored.sweep().spec.suspend)

        failed = next(trial for trial in result.trials if trial.status.phase == "Failed")
        tab.evaluate(f"location.hash += '&trial={failed.spec.index}'")
        eventually(lambda: "MemoryError: out of memory" in tab.text(".sj-log pre"))
        assert tab.errors == []
