import json
import math

from playwright.sync_api import expect

from sweepjob.api.result import SweepResult
from sweepjob.dashboard.page import report_html
from sweepjob.dashboard.view import view_json
from tests.support.recorded import sweep, sweep_of_curves, unstarted

MARKUP = "</script><img src=x onerror=alert(1)><a href='x'>&lt;"


def test_no_trials(visit, report_url):
    screen = visit(report_url(unstarted(sweep(1)))).settle()
    expect(screen.page.locator(".sj-is-empty")).to_have_count(9)
    expect(screen.panel("table")).to_contain_text("No trial has been made yet")


def test_one_trial_with_one_report(visit, report_url):
    screen = visit(report_url(sweep_of_curves([[0.5]])))
    for panel in ("curves", "progress", "parallel", "scatter", "timeline"):
        assert screen.plotted_trials(panel) == {0}
    expect(screen.panel("importance")).to_contain_text("needs 10 finished trials")


def test_nothing_but_nan(visit, report_url):
    screen = visit(report_url(sweep_of_curves([[math.nan, math.inf]] * 3))).settle()
    expect(screen.panel("curves")).to_contain_text("No trial has reported a finite value")
    screen.panel("table").locator("tbody tr").first.click()
    expect(screen.page.get_by_label("Trial details")).to_contain_text("No finite value")


def test_a_loss_that_explodes_gets_a_log_scale_and_a_long_curve_reaches_its_end(visit, report_url):
    curves = [[1 / step for step in range(1, 5001)], [1e30], [2.0]]
    screen = visit(report_url(sweep_of_curves(curves, objective={"primaryMetric": "loss", "goal": "minimize"})))
    assert screen.plotted("curves", "chart.layout.yaxis.type") == "log"
    assert screen.plotted("curves", "Math.max(...chart.data.flatMap(trace => trace.x))") == 5000
    assert screen.column("loss") == ["0.0002", "2", "1e30"]
    screen.page.get_by_role("button", name="Log score").click()
    assert screen.plotted("curves", "chart.layout.yaxis.type") == "linear"


def test_the_table_ranks_a_failed_trial_last_whatever_its_score(visit, report_url):
    def crashing():
        yield 9
        raise MemoryError

    screen = visit(report_url(sweep_of_curves([[1], crashing(), [3]])))
    assert screen.column("accuracy") == ["3", "1", "9"]


def test_two_thousand_trials(visit, report_url):
    result = sweep(2000)
    screen = visit(report_url(result))
    assert len(screen.plotted_trials("parallel")) == 2000
    screen.drag(screen.tick("optimizer.name", "sgd", above=-8), screen.tick("optimizer.name", "sgd", above=8))
    count = sum(trial.spec.parameters["optimizer"]["name"] == "sgd" for trial in result.trials)
    expect(screen.page.get_by_role("status")).to_have_text(f"{count:,} of 2,000 trials")


def test_a_crowd_is_thinned_and_a_rare_phase_is_not(visit, report_url):
    def train(parameters):
        yield parameters["row"]
        if parameters["row"] % 4 == 0:
            raise MemoryError

    spec = {"searchSpace": {"row": {"type": "randint", "upper": 2800}}, "earlyTermination": None}
    result = sweep(2800, trainer=train, **spec, limits={"maxTotalTrials": 2800, "maxFailedTrials": 2800})
    failed = {trial.spec.index for trial in result.trials if trial.status.phase == "Failed"}
    screen = visit(report_url(result))
    dotted = screen.plotted_trials("progress")
    assert failed < dotted
    assert len(dotted) < 2000
    for panel in ("curves", "progress"):
        expect(screen.panel(panel)).to_contain_text("The picture is thinned")


def test_of_many_parameters_the_most_important_are_shown_first(visit, report_url):
    space = {f"p{number:02}": {"type": "uniform", "min": 0, "max": 1} for number in range(20)}
    screen = visit(report_url(sweep(40, trainer=lambda parameters: [parameters["p19"]], searchSpace=space)))
    assert screen.axis_names()[6:] == ["p19", "accuracy"]
    screen.panel("parallel").get_by_label("Parameters", exact=True).select_option("all")
    assert screen.axis_names() == [*space, "accuracy"]


def test_markup_stays_text(visit, report_url):
    def train(parameters):
        yield len(parameters["text"])
        raise ValueError(MARKUP)

    metric = "<a href='x'>&lt;</a><!--"
    result = sweep(
        2,
        trainer=train,
        objective={"primaryMetric": metric, "goal": "maximize"},
        searchSpace={"text": {"type": "choice", "values": [MARKUP, "<b>bold</b>"]}},
    )
    screen = visit(report_url(result, logs=True)).settle()
    screen.panel("table").locator("tbody tr").first.click()
    expect(screen.page.get_by_label("Trial details").locator("pre")).to_contain_text(MARKUP)
    expect(screen.panel("curves").locator(".ytitle")).to_have_text(metric)
    expect(screen.panel("scatter").locator(".xtick text").last).to_have_text("<b>bold</b>")
    assert screen.column("text") == [MARKUP, "<b>bold</b>"]
    assert screen.axis_names() == ["text", metric]
    assert screen.page.locator("img, a[href], svg a").count() == 0


def test_the_pod_template_stays_out_of_a_report():
    container = {"name": "train", "env": [{"name": "TOKEN", "value": "not-for-sharing"}]}
    assert "not-for-sharing" not in report_html(sweep(1, trial={"template": {"spec": {"containers": [container]}}}))


def test_the_page_is_told_the_sweeps_warnings_and_each_metrics_value_at_the_score():
    result = sweep(1, trainer=lambda _: [{"accuracy": 0.9, "loss": 0.2}, {"accuracy": 0.5, "loss": 0.7}])
    stored = result.to_dict()
    stored["sweep"]["status"] |= {"warnings": ["Look here."], "parentTrials": {"total": 5, "used": 3}}
    stored["sweep"]["status"]["bestTrial"]["reason"] = "Diverged"

    view = json.loads(view_json(SweepResult.model_validate(stored)))

    assert (view["warnings"], view["bestReason"]) == (["Look here."], "Diverged")
    assert view["parentTrials"] == {"total": 5, "used": 3}
    assert [(metric["value"], metric["last"]) for metric in view["trials"][0]["metrics"]] == [(0.2, 0.7)]
