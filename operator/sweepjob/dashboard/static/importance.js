// Which parameters the score depends on.

import { countOf, formatShare } from "./format.js";
import { panel } from "./panel.js";
import { Chart, plainText } from "./plot.js";

const MAX_BARS = 12;

export function importancePanel(context) {
  const chart = new Chart(context);
  const { store } = context;
  return panel({
    id: "importance",
    title: "Parameter importance",
    body: chart.element,
    topics: ["sweep", "theme"],
    obstacle() {
      const { trials, minTrials, explained, shares } = store.sweep.importance;
      if (shares.length) return null;
      if (trials < minTrials) return `This needs ${minTrials} finished trials with a score. So far: ${trials}.`;
      if (explained == null) return "The finished trials do not differ in score, or not in their parameters.";
      return `No parameter stands out from the noise in these ${countOf(trials, "trial")}.`;
    },
    async draw() {
      const { colors } = store;
      const { trials, explained, shares } = store.sweep.importance;
      const bars = shares.slice(0, MAX_BARS);
      const labels = store.labels(22);
      const rows = bars.map((_, row) => row);
      const trace = {
        type: "bar",
        orientation: "h",
        x: bars.map(({ share }) => share),
        y: rows,
        width: 0.56,
        text: bars.map(({ share }) => formatShare(share)),
        textposition: "outside",
        cliponaxis: false,
        hoverinfo: "skip",
        marker: { color: colors.accent, cornerradius: 3 },
      };
      const yaxis = {
        tickvals: rows,
        ticktext: bars.map(({ name }) => plainText(labels.get(name))),
        tickfont: { size: 12, color: colors.text },
        ticklabelstandoff: 8,
        range: [Math.max(bars.length, 6) - 0.5, -0.5],
        automargin: true,
        fixedrange: true,
        zeroline: false,
        showgrid: false,
      };
      const margin = { l: 16, r: 44, t: 8, b: 8 };
      await chart.draw([trace], { xaxis: { visible: false, fixedrange: true }, yaxis, margin });
      return `From a forest fitted to ${countOf(trials, "trial")}, which explains ${formatShare(explained)} of their ranking.`;
    },
  });
}
