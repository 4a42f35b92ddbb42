// The trials that are ticked in the table, side by side.

import { h, patch } from "./dom.js";
import { drawFewCurves } from "./few-curves.js";
import { formatDuration } from "./format.js";
import { panel } from "./panel.js";
import { Chart } from "./plot.js";
import { metricNames, metricOf } from "./series.js";
import { colorOf, sideBySide } from "./side-by-side.js";

export function comparedPanel(context) {
  const { store } = context;
  const [chart, table] = [new Chart(context), h("table.sj-sides")];
  return panel({
    id: "compared",
    title: "Trials side by side",
    controls: [h("button.sj-link", { onclick: () => store.compare([]) }, "Untick all")],
    body: h("div.sj-halves", {}, chart.element, h("div.sj-scroll", {}, table)),
    obstacle: () => !store.compared.length && "Tick trials in the table to compare them.",
    async draw() {
      const { sweep, colors, score, compared } = store;
      const names = compared.map((trial) => `Trial ${trial.index}`);
      const line = (name, read) => ({ name, values: compared.map(read) });
      const sections = {
        Result: [
          line("Phase", (trial) => trial.phase),
          line(score.name, score.read),
          line("Code", (trial) => trial.codeVersion),
          line("Intervals", (trial) => trial.intervals),
          line("Run time", (trial) => formatDuration(trial.seconds)),
        ],
        Parameters: store.parameters.map((axis) => line(axis.name, axis.read)),
        "Other metrics": metricNames(sweep, compared)
          .slice(1)
          .map((name) => line(name, (trial) => metricOf(trial, name)?.value)),
      };
      patch(table, sideBySide(colors, names, sections));
      await drawFewCurves(
        chart,
        store,
        compared.map((trial, at) => ({ trial, name: names[at], color: colorOf(colors, at) })),
      );
    },
  });
}
