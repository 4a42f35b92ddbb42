// The drawer with everything that is known of one trial.

import { facts, fill, h, phaseBadge } from "./dom.js";
import { formatDuration, formatScore } from "./format.js";
import { Chart, curveLayout } from "./plot.js";
import { lineTrace, seriesOf } from "./series.js";

const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

export function detailsDrawer(context) {
  const { store, signal } = context;
  const chart = new Chart(context);
  const close = h("button.sj-button", { "aria-label": "Close details", onclick: () => store.select(null) }, "✕");
  const [heading, outcome, record] = [h("div.sj-heading"), h("div"), h("div")];
  const top = h("header", {}, heading, close);
  const drawer = h(
    "aside.sj-drawer",
    { "aria-label": "Trial details", hidden: "" },
    top,
    outcome,
    chart.element,
    record,
  );
  addEventListener("keydown", (event) => event.key === "Escape" && !drawer.hidden && store.select(null), { signal });

  let shown;
  store.subscribe(["sweep", "selection", "theme"], () => {
    const trial = store.selected;
    const wasHidden = drawer.hidden;
    drawer.hidden = !trial;
    if (!trial) return;
    if (wasHidden) close.focus({ preventScroll: true });
    chart.element.hidden = !trial.curve?.finite;
    if (!chart.element.hidden) drawCurve(chart, store, trial);
    // Rewriting the same text would drop what the user has marked in it to copy.
    const state = JSON.stringify([trial, trial === store.best]);
    if (state === shown) return;
    shown = state;
    const badges = [phaseBadge(trial.phase), trial === store.best && h("span.sj-best", {}, "Best")];
    fill(heading, h("div", {}, h("h2", {}, `Trial ${trial.index}`), badges), h("p", {}, trial.name));
    fill(
      outcome,
      [trial.message, ...(trial.warnings ?? [])].map((text) => text && h("p.sj-message", {}, text)),
    );
    fill(record, sections(store, trial));
  });
  return drawer;
}

function sections(store, trial) {
  const section = (title, content) => content && [h("h3", {}, title), content];
  const exactly = (value) => (value == null ? null : String(value));
  const range = ({ value, min, max }) => `${formatScore(value ?? "NaN")} (${formatScore(min)} to ${formatScore(max)})`;
  const others = trial.metrics && facts(trial.metrics.map((metric) => [metric.name, range(metric)]));
  const result = facts([
    [store.score.name, exactly(trial.score) ?? (trial.intervals ? "No finite value" : "Not reported")],
    ["Intervals", trial.intervals],
    ["Run time", formatDuration(trial.seconds)],
    ["Reason", trial.reason],
    ["Attempts", trial.attempt > 1 ? trial.attempt : null],
    ["Exit code", trial.exitCode],
    ["Outputs", trial.outputs],
    ["MLflow run", trial.mlflowRunId],
  ]);
  return [
    section("Result", result),
    section("Parameters", facts(store.parameters.map((axis) => [axis.name, exactly(axis.read(trial))]))),
    section("Other metrics, at the score and range", others),
    section("End of the log", trial.logTail && h("pre", { tabindex: 0 }, trial.logTail.replace(TERMINAL_CODES, ""))),
  ];
}

function drawCurve(chart, store, trial) {
  const { sweep, colors, score, best } = store;
  const seriesFor = (each) => seriesOf(sweep, each, score.name);
  const line = (each, name, look) => lineTrace([each], seriesFor, { metric: score.name, name, ...look });
  const mode = trial.intervals <= 40 ? "lines+markers" : "lines";
  const traces = [line(trial, "this trial", { mode, line: { color: colors.selected, width: 2 }, marker: { size: 5 } })];
  if (best && best !== trial) traces.push(line(best, "best", { line: { color: colors.best, width: 1.5 } }));
  const { interval, threshold } = trial.verdict ?? {};
  if (threshold != null) {
    const marker = { symbol: "line-ew", size: 18, line: { color: colors.text, width: 2 } };
    traces.push({ mode: "markers", name: "threshold", x: [interval], y: [threshold], hoverinfo: "skip", marker });
  }
  const longest = Math.max(trial.intervals, best?.intervals ?? 0);
  chart.draw(traces, {
    ...curveLayout(colors, score.name, score.scale, longest),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    uirevision: `${trial.name} ${score.scale}`,
  });
}
