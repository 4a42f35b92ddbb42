import json
import math
import re
from itertools import combinations

from playwright.sync_api import expect

from sweepjob.api.result import SweepResult
from sweepjob.dashboard.page import report_html
from sweepjob.dashboard.view import view_json
from tests.support.recorded import sweep, sweep_of_curves, unstarted

UNIT = {"type": "uniform", "min": 0, "max": 1}
MARKUP = "</script><img src=x onerror=alert(1)><a href='x'>&lt;"


def test_no_trials(visit, report_url):
    screen = visit(report_url(unstarted(sweep(1)))).settle()
    expect(screen.page.locator(".sj-is-empty")).to_have_count(11)
    expect(screen.panel("table")).to_contain_text("No trial has been made yet")


def test_one_trial_with_one_report(visit, report_url):
    screen = visit(report_url(sweep_of_curves([[0.5]])))
    for panel in ("curves", "progress", "parallel", "scatter", "timeline"):
        assert screen.plotted_trials(panel) == {0}
    expect(screen.panel("importance")).to_contain_text("needs 10 finished trials")
    assert not re.search(r"\b1 (trial|interval|line)s|are 1\b", screen.page.locator(".sj-grid").inner_text())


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


def test_a_diverging_loss_leaves_the_other_curves_readable_and_its_stop_is_explained(visit, report_url):
    healthy = [[start / step for step in range(1, 9)] for start in (2, 2.2, 2.4)]
    spec = {
        "objective": {"primaryMetric": "loss", "goal": "minimize"},
        "earlyTermination": {"type": "bandit", "slackAmount": 1, "delayEvaluation": 5},
    }
    result = sweep_of_curves([*healthy, [2.1, 1.9, 1e3, 1e9, math.nan, *[math.nan] * 3]], **spec)
    screen = visit(report_url(result))
    assert screen.plotted("curves", "chart._fullLayout.yaxis.range[1]") < 3

    screen.panel("curves").get_by_text("Show all values").click()
    screen.page.mouse.move(*screen.point("curves", 4, 1e9))
    expect(screen.page.get_by_role("tooltip")).to_contain_text("loss has been NaN or infinite since interval 5.")


def test_paused_trials_stand_where_they_ran(visit, report_url):
    result = sweep(30, earlyTermination={"type": "adaptive"}, trial={"resumes": True})
    ran_until = {trial.spec.index: trial.status.spans[-1].end for trial in result.trials}
    assert any(trial.status.completion_time > ran_until[trial.spec.index] for trial in result.trials)

    screen = visit(report_url(result))
    dots = screen.plotted(
        "progress", "chart.data.flatMap(({ customdata = [], x }) => customdata.map((i, at) => [i, x[at]]))"
    )
    assert screen.plotted("progress", "chart.layout.xaxis.title.text") == "seconds"
    assert dict(dots) == {index: (ran_until[index] - result.sweep.status.start_time).seconds for index, _ in dots}


def test_long_names_can_be_told_apart_and_long_integers_keep_their_digits(visit, report_url):
    parts = [f"{side}.layer_{number}" for side in ("encoder", "decoder", "adapter") for number in range(5)]
    space = {f"transformer.blocks.{part}.attention.dropout": UNIT for part in parts}
    space["seed"] = {"type": "choice", "values": [1234567891, 1234567892]}
    result = sweep(40, name="a-long-name-" * 5 + "end", searchSpace=space, trainer=lambda drawn: [drawn[max(space)]])
    screen = visit(report_url(result))
    screen.panel("parallel").get_by_label("Parameters", exact=True).select_option("all")

    assert "…encoder.layer_3…" in screen.settle().page.locator("th").all_inner_texts()
    for labels in (
        ".sj-axis-name",
        "th",
        "[data-panel=importance] .ytick",
        "[data-panel=scatter] [aria-label=X] option",
    ):
        texts = screen.settle().page.locator(labels).all_text_contents()
        assert len(set(texts)) == len(texts) >= 12
    # Only two lines of 14 pixels are in view.
    assert screen.page.locator(".sj-axis-name").evaluate_all("all => all.every(e => e.scrollHeight < 35)")
    assert set(screen.column("seed")) == {"1234567891", "1234567892"}
    expect(screen.page.locator("header").first).to_contain_text("at the upper edge of its range, 1.")


def test_trials_with_the_same_choices_each_get_a_dot_of_their_own(visit, report_url):
    space = {"kind": {"type": "choice", "values": ["a", "b"]}, "size": {"type": "choice", "values": [16, 32, 64]}}
    screen = visit(report_url(sweep(90, searchSpace=space | {"x": UNIT}, trainer=lambda drawn: [drawn["x"]])))
    screen.panel("scatter").get_by_label("X", exact=True).select_option("kind")
    screen.panel("scatter").get_by_label("Y", exact=True).select_option("size")

    dots = screen.settle().panel("scatter").locator(".trace").first.locator(".point")
    boxes = dots.evaluate_all("all => all.map(dot => dot.getBoundingClientRect().toJSON())")
    assert len(boxes) == 90
    assert min(math.hypot(a["x"] - b["x"], a["y"] - b["y"]) for a, b in combinations(boxes, 2)) >= boxes[0]["width"]


def test_progress_workers_and_trials_from_before_an_edit_of_the_space(visit, report_url):
    def train(parameters):
        for epoch in range(parameters["every"], 13, parameters["every"]):
            yield {"accuracy": epoch / 12, "epoch": epoch}

    stored = sweep(
        4,
        trainer=train,
        searchSpace={"every": {"type": "choice", "values": [1, 2, 3, 4]}},
        objective={"primaryMetric": "accuracy", "goal": "maximize", "progressMetric": "epoch"},
        earlyTermination=None,
    ).to_dict()
    stored["sweep"]["spec"]["searchSpace"] = {"every": {"type": "choice", "values": [1, 2]}, "added": UNIT}
    for trial in stored["trials"]:
        trial["status"]["codeVersion"] = "abc" if trial["spec"]["index"] else "def"
        trial["status"]["worker"] = trial["spec"]["index"] % 2
    screen = visit(report_url(SweepResult.model_validate(stored)))

    def ends():
        return set(screen.plotted("curves", "chart.data.filter(({ mode }) => mode == 'markers').flatMap(({ x }) => x)"))

    assert ends() == {12}
    screen.panel("curves").get_by_label("Against").select_option(label="interval")
    assert ends() == {12, 6, 4, 3}
    expect(screen.panel("timeline").locator(".ytick text")).to_have_text(["0", "1"])
    assert sorted(screen.plotted("timeline", "chart.data[0].y")) == [1, 2, 4, 5]
    assert sorted(screen.column("every")) == ["1", "2", "3", "4"]
    assert set(screen.column("Code")) == {"abc", "def"}
    assert set(screen.column("added")) == {"\N{EN DASH}"}
    assert screen.plotted_trials("parallel") == screen.plotted_trials("scatter") == {0, 1, 2, 3}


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
    lined = screen.plotted_trials("parallel")
    assert len(lined) < 2100
    assert {trial.spec.index for trial in result.ranked()[:50]} < lined
    for panel in ("curves", "progress", "parallel"):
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


def test_the_arguments_to_copy_have_their_styles_and_are_quoted_for_a_shell():
    switch = {"type": "choice", "values": [True], "style": "switch"}
    space = {"fast": switch, "tag": {"type": "choice", "values": ["a b"]}}
    (trial,) = json.loads(view_json(sweep(1, trainer=lambda _: [1], searchSpace=space)))["trials"]
    assert trial["arguments"] == "--fast '--tag=a b'"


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
