import pytest
from playwright.sync_api import expect

from tests.support.browser import Screen, centre
from tests.support.recorded import sweep

RESULT = sweep(50)


def indices(condition):
    return {trial.spec.index for trial in RESULT.trials if condition(trial)}


@pytest.fixture(scope="module")
def opened(browser, report_url):
    return Screen(browser, report_url(RESULT, logs=True), offline=True).settle()


@pytest.fixture
def screen(opened):
    yield opened
    opened.page.keyboard.press("Escape")
    if (clear := opened.page.get_by_text("Clear filters")).is_visible():
        clear.click()
    assert opened.settle().errors == []


def test_it_needs_nothing_but_its_own_file(screen):
    assert screen.requests == [screen.page.url]


def test_it_opens_with_the_best_score_and_the_compute_saved(screen):
    stopped = [trial.status for trial in RESULT.trials if trial.status.phase == "Stopped"]
    saved = sum(20 - status.intervals for status in stopped)
    used = sum(trial.status.intervals for trial in RESULT.trials)
    expect(screen.page.locator("[data-tile=best] strong")).to_have_text(f"{RESULT.best_trial.status.score:.5g}")
    expect(screen.page.locator("[data-tile=saved] strong")).to_have_text(f"{saved / (saved + used):.0%}")
    expect(screen.panel("compute")).to_contain_text("to 20 intervals")


def test_every_trial_is_in_every_picture_that_it_has_values_for(screen):
    scored = indices(lambda trial: trial.status.score is not None)
    assert len(scored) < 50
    for panel in ("curves", "progress", "scatter"):
        assert screen.plotted_trials(panel) == scored
    for panel in ("parallel", "timeline"):
        assert screen.plotted_trials(panel) == set(range(50))
    assert set(screen.plotted("timeline", "chart.data[0].y")) == {1, 2, 3, 4}


def test_the_best_score_over_time_only_rises(screen):
    scores = screen.plotted("progress", "chart.data.find(trace => trace.mode == 'lines').y")
    assert scores[-1] == RESULT.best_trial.status.score
    assert scores == sorted(scores)


def test_the_mark_of_a_stop_says_why_and_opens_the_trial(screen):
    stopped = [trial for trial in RESULT.trials if trial.status.phase == "Stopped" and trial.status.score is not None]
    lowest = min(stopped, key=lambda trial: trial.status.curve.values[-1] or 1)
    place = screen.point("curves", lowest.status.intervals, lowest.status.curve.values[-1])
    screen.page.mouse.move(*place)
    expect(screen.page.get_by_role("tooltip")).to_contain_text(lowest.status.message)
    screen.page.mouse.click(*place)
    expect(screen.page.get_by_label("Trial details")).to_contain_text(lowest.metadata.name)


def test_the_line_under_the_pointer_is_picked_out(screen):
    x, y = screen.tick("batch_size", "32")
    screen.page.mouse.move(x + 20, y)
    expect(screen.page.get_by_role("tooltip")).to_contain_text("batch_size32")
    expect(screen.panel("parallel").locator(".sj-tracer path")).to_be_visible()


def test_brushing_a_log_axis_filters_the_other_panels(screen):
    screen.drag(screen.tick("learning_rate", "0.001"), screen.tick("learning_rate", "0.01"))
    inside = indices(lambda trial: 0.001 <= trial.spec.parameters["learning_rate"] <= 0.01)
    assert screen.plotted_trials("curves") == screen.plotted_trials("scatter") == inside
    assert len(screen.column("Trial")) == len(inside)
    expect(screen.page.get_by_role("status")).to_have_text(f"{len(inside)} of 50 trials")

    screen.page.mouse.click(*screen.tick("learning_rate", "0.0001"))
    expect(screen.page.get_by_role("status")).to_have_text("50 trials")


def test_brushes_add_up_along_an_axis_and_narrow_across_axes(screen):
    def brush(axis, label):
        screen.drag(screen.tick(axis, label, above=8), screen.tick(axis, label, above=-8))

    brush("batch_size", "32")
    screen.page.keyboard.down("Shift")
    brush("batch_size", "128")
    screen.page.keyboard.up("Shift")
    brush("optimizer.momentum", "n/a")
    assert set(screen.column("batch_size")) == {"32", "128"}
    assert set(screen.column("optimizer.name")) == {"adam"}


def test_a_brush_can_be_slid_along_its_axis(screen):
    screen.drag(screen.tick("batch_size", "32", above=8), screen.tick("batch_size", "32", above=-8))
    screen.drag(screen.tick("batch_size", "32"), screen.tick("batch_size", "64"))
    assert set(screen.column("batch_size")) == {"64"}


def test_the_score_is_the_last_axis_and_axes_can_be_moved(screen):
    before = screen.axis_names()
    assert before == ["batch_size", "dropout", "learning_rate", "optimizer.momentum", "optimizer.name", "accuracy"]
    names = screen.page.locator(".sj-axis-name")
    screen.drag(centre(names.get_by_text("learning_rate")), centre(names.get_by_text("batch_size")))
    assert screen.axis_names()[:3] == ["learning_rate", "batch_size", "dropout"]
    first_heights = screen.plotted("parallel", "chart.data.flatMap(({ x, y }) => y.filter((_, at) => x[at] === 0))")
    assert len(set(first_heights)) == 50

    for _ in range(2):
        names.get_by_text("learning_rate").press("ArrowRight")
    assert screen.axis_names() == before


def test_the_scatter_draws_log_scales_and_categories(screen):
    assert screen.plotted("scatter", "[chart.layout.xaxis.title.text, chart.layout.xaxis.type]") == [
        "learning_rate",
        "log",
    ]
    screen.panel("scatter").get_by_label("Y", exact=True).select_option("optimizer.name")
    expect(screen.panel("scatter").locator(".ytick text")).to_have_text(["adam", "sgd"])
    screen.panel("scatter").get_by_label("X", exact=True).select_option("optimizer.momentum")
    assert screen.plotted_trials("scatter") == indices(lambda trial: "momentum" in trial.spec.parameters["optimizer"])
    screen.panel("scatter").get_by_label("X", exact=True).select_option("learning_rate")
    screen.panel("scatter").get_by_label("Y", exact=True).select_option("accuracy")


def test_the_table_sorts_and_pages_with_missing_scores_last(screen):
    table = screen.panel("table")
    assert screen.column("Trial")[0].startswith(RESULT.best_trial.metadata.name)
    table.get_by_role("button", name="learning_rate").click()
    rates = [float(rate) for rate in screen.column("learning_rate")]
    assert rates == pytest.approx(sorted(trial.spec.parameters["learning_rate"] for trial in RESULT.trials)[:20], 1e-3)
    for _ in range(2):
        table.get_by_role("button", name="accuracy").click()
    for _ in range(2):
        table.get_by_label("Next page").click()
    scores = screen.column("accuracy")
    missing = len(indices(lambda trial: trial.status.score is None))
    assert float(scores[-missing - 1]) == pytest.approx(RESULT.best_trial.status.score, 1e-4)
    assert set(scores[-missing:]) == {"\N{EN DASH}"}
    table.get_by_role("button", name="accuracy").click()


def test_a_failed_trial_can_be_found_and_shows_its_log(screen):
    screen.page.get_by_role("button", name="Failed").click()
    screen.page.get_by_label("Search trials").fill("MemoryError")
    assert set(screen.column("Phase")) == {"Failed"}
    screen.panel("table").locator("tbody tr").first.click()
    expect(screen.page.get_by_label("Trial details").locator("pre")).to_contain_text("MemoryError: out of memory")


def test_a_search_finds_whatever_the_table_shows(screen):
    cells = screen.settle().panel("table").locator("tbody tr").nth(3).locator("td").all_inner_texts()
    for text in filter(None, cells):
        screen.page.get_by_label("Search trials").fill(text)
        expect(screen.panel("table")).to_contain_text(cells[1])


def test_a_click_on_a_phase_shows_only_it_and_shift_adds_one(screen):
    stopped, failed = (screen.page.get_by_role("button", name=name) for name in ("Stopped", "Failed"))
    stopped.click()
    assert screen.plotted_trials("parallel") == indices(lambda trial: trial.status.phase == "Stopped")
    failed.click(modifiers=["Shift"])
    assert screen.plotted_trials("parallel") == indices(lambda trial: trial.status.phase in ("Stopped", "Failed"))
    failed.click()
    assert set(screen.column("Phase")) == {"Failed"}
    expect(screen.page.get_by_label("Next page")).to_be_hidden()
    failed.click()
    expect(screen.page.get_by_role("status")).to_have_text("50 trials")


def test_a_panel_follows_a_filter_or_says_that_it_does_not(screen):
    marked = screen.page.locator("[data-panel]:has(.sj-whole:visible)")
    expect(marked).to_have_count(0)
    screen.drag(screen.tick(":score", "0.4"), screen.tick(":score", "0.8"))
    assert max(screen.plotted("progress", "chart.data.flatMap(trace => trace.y)")) < 0.81
    assert [each.get_attribute("data-panel") for each in marked.all()] == ["importance", "spent", "compute"]


def test_a_filter_on_the_score_outlasts_a_change_of_its_scale(screen):
    screen.drag(screen.tick(":score", "0.4"), screen.tick(":score", "0.8"))
    before = screen.plotted_trials("curves")
    assert 0 < len(before) < 40
    for scale in ("log", "linear"):
        screen.page.get_by_role("button", name="Log score").click()
        assert screen.plotted("curves", "chart.layout.yaxis.type") == scale
        assert screen.plotted_trials("curves") == before


def test_the_keyboard_alone_filters_and_gets_its_focus_back(screen):
    page, keys = screen.page, screen.page.keyboard
    page.get_by_role("button", name="Range").press("Enter")
    for text in ("dropout", "0.1", "0.3"):
        keys.type(text)
        keys.press("Tab")
    keys.press("Enter")
    assert len(screen.column("Trial")) == len(indices(lambda trial: 0.1 <= trial.spec.parameters["dropout"] <= 0.3))

    link = screen.panel("table").locator("td .sj-link").nth(2)
    link.press("Enter")
    expect(page.get_by_label("Close details")).to_be_focused()
    keys.press("Escape")
    expect(screen.settle().panel("table").locator("td .sj-link").nth(2)).to_be_focused()
    page.get_by_role("button", name="dropout: 0.1 to 0.3").press("Enter")
    expect(page.get_by_role("status")).to_have_text("50 trials")


def test_a_finger_filters_and_opens_a_trial_on_a_phone(visit, report_url):
    screen = visit(report_url(RESULT), width=390, height=5000, has_touch=True, is_mobile=True)
    screen.swipe(screen.tick("batch_size", "32", above=12), screen.tick("batch_size", "64", above=12))
    assert set(screen.column("batch_size")) == {"64"}
    assert screen.page.evaluate("document.documentElement.scrollWidth") == 390

    trial = next(each for each in RESULT.ranked() if each.spec.parameters["batch_size"] == 64)
    screen.page.touchscreen.tap(*screen.point("scatter", trial.spec.parameters["learning_rate"], trial.status.score))
    expect(screen.page.get_by_label("Trial details")).to_contain_text(trial.metadata.name)


def test_the_address_keeps_the_filters_and_the_open_trial(screen):
    screen.drag(screen.tick("learning_rate", "0.001"), screen.tick("learning_rate", "0.01"))
    screen.page.get_by_role("button", name="Succeeded").click()
    screen.page.get_by_label("Search trials").fill("adam")
    names = screen.column("Trial")
    screen.panel("table").locator("tbody tr").last.click()
    screen.page.wait_for_url("**/*trial=*")

    screen.page.reload()
    assert screen.column("Trial") == names
    expect(screen.page.get_by_label("Search trials")).to_have_value("adam")
    expect(screen.page.get_by_label("Trial details")).to_contain_text(names[-1])

    screen.page.evaluate("location.hash = 'in.dropout=[[0.1&in.gone=[[1,2]]&trial=x'")
    expect(screen.page.get_by_role("button", name="gone: not in this sweep")).to_be_visible()
    expect(screen.page.get_by_role("status")).to_have_text("50 of 50 trials")


def test_ticked_trials_stand_side_by_side(screen):
    ticked = RESULT.ranked()[:2]
    for trial in ticked:
        screen.page.get_by_label(f"Compare trial {trial.spec.index}", exact=True).click()
    assert screen.plotted_trials("compared") == {trial.spec.index for trial in ticked}
    dropouts = screen.panel("compared").locator("[data-key=dropout] td")
    expect(dropouts).to_have_text([str(trial.spec.parameters["dropout"]) for trial in ticked])
    screen.page.get_by_text("Untick all").click()


def test_it_cannot_steer(screen):
    expect(screen.page.get_by_role("button", name="Raise a limit")).to_have_count(0)


def test_it_follows_the_systems_theme_until_the_user_picks_one(screen):
    def background():
        return screen.plotted("curves", "chart.layout.paper_bgcolor")

    light = background()
    screen.page.emulate_media(color_scheme="dark")
    expect(screen.page.locator(".sweepjob")).to_have_attribute("data-theme", "dark")
    assert background() != light
    expect(screen.panel("curves")).to_have_css("background-color", "rgb(22, 26, 35)")
    screen.page.get_by_label("Switch between light and dark").click()
    assert background() == light


def test_the_3d_scatter_rotates_and_keeps_its_angle(visit, report_url):
    def eye():
        return screen.plotted("scatter3d", "chart._fullLayout.scene._scene.getCamera().eye")

    screen = visit(report_url(RESULT), webgl=True)
    before = eye()
    x, y = centre(screen.panel("scatter3d").locator(".sj-chart"))
    screen.drag((x, y), (x + 120, y))
    screen.page.wait_for_function(
        "x => Math.abs(document.querySelector('[data-panel=scatter3d] .sj-chart').layout.scene.camera.eye.x - x) > 0.1",
        arg=before["x"],
    )
    screen.page.get_by_role("button", name="Failed").click()
    assert screen.plotted_trials("scatter3d") == indices(lambda t: t.status.score and t.status.phase == "Failed")
    assert eye() != pytest.approx(before, abs=0.1)
