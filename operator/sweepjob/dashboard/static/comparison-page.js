// Several sweeps side by side.

import { h, patch } from "./dom.js";
import { countOf } from "./format.js";
import { shortenAll } from "./labels.js";
import { Page } from "./page.js";
import { panel } from "./panel.js";
import { Chart, axisLayout, plainText, scaleLayout } from "./plot.js";
import { colorOf, sideBySide } from "./side-by-side.js";
import { SPREAD_FOR_LOG_SCALE } from "./store.js";

const TOPICS = ["sweep", "theme"];

export class ComparisonPage extends Page {
  #title = h("h1");

  /** Takes what comparison.py makes. */
  show(comparison) {
    if (!this.store.comparison) {
      const top = h("header.sj-top", {}, h("div.sj-heading", {}, this.#title), this.tools);
      this.layOut(
        [top],
        [coursesPanel, resultsPanel, manifestsPanel].map((make) => make(this.context)),
      );
    }
    patch(this.#title, comparison.names.join(" · "));
    this.store.comparison = comparison;
    this.store.publish("sweep");
  }
}

function coursesPanel(context) {
  const { store } = context;
  const chart = new Chart(context);
  return panel({
    id: "courses",
    title: "Best score against GPU-hours",
    body: chart.element,
    topics: TOPICS,
    obstacle: () => !store.comparison.courses.some(({ steps }) => steps.length) && "No sweep has a score yet.",
    async draw() {
      const { colors } = store;
      const { names, courses } = store.comparison;
      const { metric } = courses.find(({ steps }) => steps.length);
      const labels = shortenAll(names, 40);
      const drawn = [...courses.entries()].filter(([, course]) => course.metric === metric && course.steps.length);
      const traces = drawn.map(([at, { steps, hours }]) => ({
        name: plainText(labels.get(names[at])),
        mode: "lines+markers",
        x: [...steps.map(([used]) => used), hours],
        y: [...steps, steps.at(-1)].map(([, score]) => score),
        line: { shape: "hv", color: colorOf(colors, at), width: 2.5 },
        marker: { size: [...steps.map(() => 7), 0] },
      }));
      const scores = traces.flatMap((trace) => trace.y);
      const [low, high] = [Math.min(...scores), Math.max(...scores)];
      const isSpread = low > 0 && high / low > SPREAD_FOR_LOG_SCALE && traces.some(({ y }) => y[0] > y.at(-1));
      await chart.draw(traces, {
        xaxis: axisLayout(colors, "GPU-hours", { showgrid: false, showline: true, rangemode: "tozero" }),
        yaxis: axisLayout(colors, metric, scaleLayout(isSpread ? "log" : "linear")),
        showlegend: true,
        legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      });
      const absent = courses.length - drawn.length;
      return [
        "The time that scripts ran, times their GPUs. A trial with no GPU counts as having one. ",
        absent > 0 && `Not shown: ${countOf(absent, "sweep")} with no score in ${metric}.`,
      ];
    },
  });
}

function resultsPanel({ store }) {
  return linesPanel(store, {
    id: "results",
    title: "Best trials",
    sections: ({ results, parameters, metrics }) => ({
      Result: results,
      Parameters: parameters,
      "Other metrics": metrics,
    }),
  });
}

function manifestsPanel({ store }) {
  return linesPanel(store, {
    id: "manifests",
    title: "What differs in the manifests",
    sections: ({ differences }) => ({ spec: differences }),
    obstacle: () => !store.comparison.differences.length && "Nothing.",
    note: "Values that may hold a secret, such as the pod template's, are hidden. On a line, the same number stands for the same value.",
  });
}

function linesPanel(store, { sections, note, ...options }) {
  const table = h("table.sj-sides");
  const draw = () => {
    patch(table, sideBySide(store.colors, store.comparison.names, sections(store.comparison)));
    return note;
  };
  return panel({ ...options, body: h("div.sj-scroll", {}, table), topics: TOPICS, draw });
}
