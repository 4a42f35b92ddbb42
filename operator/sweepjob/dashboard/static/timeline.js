// Which trial held which slot, or which worker, and when.

import { thinned } from "./crowds.js";
import { timeUnit } from "./format.js";
import { panel } from "./panel.js";
import { Chart, axisLayout } from "./plot.js";

const MOST_LABELS = 12;

export function timelinePanel(context) {
  const { store } = context;
  const chart = new Chart(context);
  return panel({
    id: "timeline",
    title: "Timeline",
    body: chart.element,
    obstacle: () => !store.sweep.trials.some((trial) => trial.stints.length) && "No trial has started yet.",
    async draw() {
      const { sweep, colors, selected } = store;
      const unit = timeUnit(sweep.elapsed);
      const matching = new Set(store.matching);
      const bars = sweep.trials.flatMap((trial) =>
        trial.stints.map(([from, to, slot, worker]) => ({ trial, from, to, slot, worker })),
      );
      const { bands, rows } = bandsOf(bars);
      const colorOf = ({ trial }) => {
        if (!matching.has(trial)) return colors.grid;
        if (trial === selected) return colors.selected;
        return trial === store.best ? colors.best : colors[trial.phase];
      };
      const hasRoomForEdges = rows <= 40 && bars.length / rows <= 150;
      const trace = {
        type: "bar",
        orientation: "h",
        y: bars.map((bar) => bands.get(bar.worker).first + bar.slot),
        base: bars.map((bar) => bar.from / unit.seconds),
        x: bars.map((bar) => (bar.to - bar.from) / unit.seconds),
        width: 0.72,
        customdata: bars.map((bar) => bar.trial.index),
        hoverinfo: "none",
        marker: { color: bars.map(colorOf), line: { color: colors.card, width: hasRoomForEdges ? 1 : 0 } },
      };
      const hasWorkers = bars.some((bar) => bar.worker != null);
      const ticks = hasWorkers ? workerTicks(bands) : slotTicks(rows);
      const lanes = { range: [Math.max(rows, 3) + 0.6, 0.4], showgrid: false, ...ticks };
      await chart.draw([trace], {
        xaxis: axisLayout(colors, unit.name, { rangemode: "tozero" }),
        yaxis: axisLayout(colors, hasWorkers ? "worker" : "slot", lanes),
        barmode: "overlay",
        uirevision: unit.name,
      });
      return [
        "Each bar is one attempt of a trial. ",
        hasWorkers
          ? "Those that share a worker lie in its rows."
          : "In a gap, the slot was idle or its pod was starting.",
        hasWorkers && bands.has(null) && " The worker of a trial's earlier attempts is not recorded.",
      ];
    },
  });
}

/** Each worker's rows, with an empty one between two workers. Attempts with no worker come last. */
function bandsOf(bars) {
  const byWorker = [...Map.groupBy(bars, (bar) => bar.worker)].sort(([a], [b]) => (a ?? Infinity) - (b ?? Infinity));
  const bands = new Map();
  let rows = -1;
  for (const [worker, own] of byWorker) {
    const slots = own.reduce((count, bar) => Math.max(count, bar.slot + 1), 0);
    bands.set(worker, { first: rows + 2, slots });
    rows += slots + 1;
  }
  return { bands, rows };
}

function workerTicks(bands) {
  const labelled = thinned([...bands], MOST_LABELS);
  return {
    tickvals: labelled.map(([, { first, slots }]) => first + (slots - 1) / 2),
    ticktext: labelled.map(([worker]) => String(worker ?? "earlier")),
  };
}

function slotTicks(rows) {
  return rows <= MOST_LABELS ? { tickvals: Array.from({ length: rows }, (_, row) => row + 1) } : {};
}
