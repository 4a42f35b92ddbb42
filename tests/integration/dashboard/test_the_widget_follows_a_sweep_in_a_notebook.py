import json
import threading
from textwrap import dedent

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

import sweepjob
from sweepjob.dashboard.view import view_json
from sweepjob.local import locks
from tests.support.recorded import store, sweep
from tests.support.waiting import eventually

CELLS = [
    """
    import json, pathlib, threading, sweepjob
    from sweepjob.local import locks
    from tests.support.recorded import store, sweep, while_running
    from tests.support.waiting import eventually

    result, folder = sweep(20), pathlib.Path.cwd()
    running = locks.exclusive(store(while_running(result, 5), folder))
    running.__enter__()
    widget = sweepjob.SweepWidget("resnet")
    widget
    """,
    "len(json.loads(widget.view)['trials'])",
    """
    store(result, folder)
    eventually(lambda: repr(widget) not in [thread.name for thread in threading.enumerate()])
    """,
]
# What anywidget does in a notebook: import the module, and render it before the element is in the page.
HOST = """async ({ _esm, _css, ...state }) => {
  const listeners = {};
  window.update = (name, value) => { state[name] = value; listeners[`change:${name}`](); };
  const model = { get: (name) => state[name], on: (event, listener) => (listeners[event] = listener) };
  const module = await import(URL.createObjectURL(new Blob([_esm], { type: "text/javascript" })));
  const el = document.createElement("div");
  module.default.render({ model, el });
  document.body.dataset.jpThemeLight = "false";
  document.body.append(Object.assign(document.createElement("style"), { textContent: _css }), el);
}"""


@pytest.fixture(scope="module")
def notebook(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("notebook")
    executed = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(dedent(source)) for source in CELLS])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
        patch.setenv("XDG_STATE_HOME", str(folder))
        NotebookClient(executed, timeout=200, startup_timeout=200).execute(cwd=str(folder))
    return executed


@pytest.fixture(scope="module")
def state(notebook):
    """What the kernel had told the front end when the notebook ended."""
    shown = notebook.cells[0].outputs[-1].data["application/vnd.jupyter.widget-view+json"]
    return notebook.metadata.widgets["application/vnd.jupyter.widget-state+json"].state[shown.model_id].state


def test_it_is_updated_until_the_sweep_ends(notebook, state):
    assert notebook.cells[1].outputs[-1].data["text/plain"] == "5"
    view = json.loads(state.view)
    assert (view["phase"], len(view["trials"])) == ("Succeeded", 20)


def test_its_script_draws_in_the_notebooks_theme_and_redraws(state, visit, tmp_path):
    host = tmp_path / "host.html"
    host.write_text("<!doctype html><title>Notebook</title>")
    screen = visit(host.as_uri())
    screen.page.evaluate(HOST, state)
    assert len(screen.plotted_trials("parallel")) == 20
    expect(screen.page.locator(".sweepjob")).to_have_attribute("data-theme", "dark")

    screen.page.evaluate("view => update('view', view)", view_json(sweep(25)))
    assert len(screen.plotted_trials("parallel")) == 25


def test_it_follows_a_sweep_whose_limit_was_just_raised(tmp_path):
    stored = store(sweep(20), tmp_path)
    limits = stored.sweep().spec.limits.model_copy(update={"max_total_trials": 25})
    with locks.exclusive(stored):
        stored.edit(lambda job: job.model_copy(update={"spec": job.spec.model_copy(update={"limits": limits})}))
        widget = sweepjob.SweepWidget(sweepjob.get("resnet", folder=tmp_path))
        [follower] = [thread for thread in threading.enumerate() if thread.name == repr(widget)]

        continued, generation = sweep(25), stored.sweep().metadata.generation
        stored.save(continued.sweep.status.model_copy(update={"observed_generation": generation}), continued.trials, 0)
        eventually(lambda: not follower.is_alive())
    assert len(json.loads(widget.view)["trials"]) == 25
