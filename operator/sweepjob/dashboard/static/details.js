// The drawer with everything that is known of one trial.

import { copyButtons } from "./copying.js";
import { facts, h, patch, phaseBadge } from "./dom.js";
import { drawFewCurves } from "./few-curves.js";
import { explanation } from "./fields.js";
import { formatDuration, formatScore } from "./format.js";
import { LogView } from "./log.js";
import { Chart } from "./plot.js";
import { trialControls } from "./steering.js";

export function detailsDrawer(context) {
  const { store, signal } = context;
  const chart = new Chart(context);
  const close = h("button.sj-button", { "aria-label": "Close details", onclick: () => store.select(null) }, "✕");
  const [heading, controls, outcome, record] = [h("div.sj-heading"), h("div.sj-actions"), h("div"), h("div")];
  const drawer = h(
    "aside.sj-drawer",
    { "aria-label": "Trial details", hidden: "" },
    h("header", {}, heading, controls, close),
    outcome,
    chart.element,
    copyButtons(store),
    record,
    new LogView(context).element,
  );
  const closeOnEscape = ({ key, target }) => {
    if (key === "Escape" && !drawer.hidden && !target.closest("form")) store.select(null);
  };
  addEventListener("keydown", closeOnEscape, { signal });

  let opener;
  const setOpen = (isOpen) => {
    if (isOpen === !drawer.hidden) return;
    if (isOpen) opener = document.activeElement;
    drawer.hidden = !isOpen;
    (isOpen ? close : opener)?.focus({ preventScroll: true });
  };

  store.subscribe(["sweep", "selection", "theme"], () => {
    const { selected: trial, best, colors } = store;
    setOpen(Boolean(trial));
    if (!trial) return;
    const badges = [phaseBadge(trial.phase), trial === best && h("span.sj-best", {}, "Best")];
    patch(heading, h("div", {}, h("h2", {}, `Trial ${trial.index}`), badges), h("p", {}, trial.name));
    if (context.steer) patch(controls, trialControls(context, trial));
    const messages = [explanation(store.sweep, trial), ...(trial.warnings ?? [])];
    patch(
      outcome,
      messages.map((text) => text && h("p.sj-message", {}, text)),
    );
    patch(record, sections(store, trial));
    chart.element.hidden = !trial.curve?.finite;
    if (chart.element.hidden) return;
    const curves = [{ trial, name: "this trial", color: colors.selected }];
    if (best && best !== trial) curves.push({ trial: best, name: "best", color: colors.best });
    drawFewCurves(chart, store, curves, trial.verdict);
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
    ["Code", trial.codeVersion],
    ["Worker", trial.worker],
    ["Exit code", trial.exitCode],
    ["Outputs", trial.outputs],
    ["MLflow run", trial.mlflowRunId],
  ]);
  return [
    section("Result", result),
    section("Parameters", facts(store.parameters.map((axis) => [axis.name, exactly(axis.read(trial))]))),
    section("Other metrics, at the score and range", others),
  ];
}
