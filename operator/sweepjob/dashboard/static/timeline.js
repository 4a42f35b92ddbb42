// Which trial held which slot, and when.

import { timeUnit } from "./format.js";
import { panel } from "./panel.js";
import { Chart, axisLayout } from "./plot.js";

export function timelinePanel(context) {
  const { store } = context;
  const chart = new Chart(context);
  return panel({
    id: "timeline",
    title: "Timeline",
    body: chart.element,
    obstacle: () => !store.sweep.trials.some((trial) => trial.stints.length) && "No trial has started yet.",
    async draw() {
      const { sweep, colors } = store;
      const unit = timeUnit(sweep.elapsed);
      const matching = new Set(store.matching);
      const bars = sweep.trials.flatMap((trial) => trial.stints.map(([slot, from, to]) => ({ trial, slot, from, to })));
      const slots = bars.reduce((count, bar) => Math.max(count, bar.slot + 1), 0);
      const colorOf = ({ trial }) => {
        if (!matching.has(trial)) return colors.grid;
        if (trial.name === store.selectedName) return colors.selected;
        return trial === store.best ? colors.best : colors[trial.phase];
      };
      const hasRoomForEdges = slots <= 40 && bars.length / slots <= 150;
      const trace = {
        type: "bar",
        orientation: "h",
        y: bars.map((bar) => bar.slot + 1),
        base: bars.map((bar) => bar.from / unit.seconds),
        x: bars.map((bar) => (bar.to - bar.from) / unit.seconds),
        width: 0.72,
        customdata: bars.map((bar) => bar.trial.index),
        hoverinfo: "none",
        marker: { color: bars.map(colorOf), line: { color: colors.card, width: hasRoomForEdges ? 1 : 0 } },
      };
      const rows = { range: [Math.max(slots, 3) + 0.6, 0.4], showgrid: false };
      const ticks = slots <= 12 ? { tickvals: Array.from({ length: slots }, (_, slot) => slot + 1) } : {};
      await chart.draw([trace], {
        xaxis: axisLayout(colors, unit.name, { rangemode: "tozero" }),
        yaxis: axisLayout(colors, "slot", { ...rows, ...ticks }),
        barmode: "overlay",
        uirevision: unit.name,
      });
      return "Each bar is one attempt of a trial. In a gap, the slot was idle or its pod was starting.";
    },
  });
}
