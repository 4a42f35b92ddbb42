// The sweep's best score over time, and each trial's score when it finished.

import { timeUnit } from "./format.js";
import { NO_SCORES, panel } from "./panel.js";
import { Chart, axisLayout, ringMarkers, scaleLayout, trialMarkers } from "./plot.js";
import { thinned } from "./series.js";
import { PHASES } from "./theme.js";

const MOST_DOTS_A_PHASE = 2000;

export function progressPanel(context) {
  const { store } = context;
  const chart = new Chart(context);
  return panel({
    id: "progress",
    title: "Best score over time",
    body: chart.element,
    obstacle: () => !store.scores.length && NO_SCORES,
    async draw() {
      const { sweep, colors, score } = store;
      const unit = timeUnit(sweep.elapsed);
      const when = (trial) => (trial.finishedAt ?? sweep.elapsed) / unit.seconds;
      const scored = store.matching.filter((trial) => trial.score != null);
      const steps = sweep.trials
        .filter((trial) => trial.finishedAt != null && trial.sweepScore != null)
        .sort((a, b) => a.finishedAt - b.finishedAt || store.sign * (a.sweepScore - b.sweepScore));
      const bestSoFar = {
        type: "scatter",
        mode: "lines",
        x: [...steps.map(when), sweep.elapsed / unit.seconds],
        y: [...steps.map((trial) => trial.sweepScore), store.best?.score],
        line: { shape: "hv", color: colors.best, width: 2.5 },
        hoverinfo: "skip",
      };
      const dots = PHASES.map((phase) => {
        const inPhase = scored.filter((trial) => trial.phase === phase);
        const trials = thinned(inPhase, MOST_DOTS_A_PHASE);
        return trialMarkers(trials, when, score.read, { size: scored.length > 400 ? 4 : 7, color: colors[phase] });
      });
      const traces = [...dots, bestSoFar, ringMarkers(store, scored, when, score.read)];
      const { target } = sweep.objective;
      await chart.draw(traces, {
        xaxis: axisLayout(colors, unit.name, { showgrid: false, showline: true, rangemode: "tozero" }),
        yaxis: axisLayout(colors, score.name, scaleLayout(score.scale)),
        shapes: target == null ? [] : [targetLine(target, colors)],
        uirevision: `${unit.name} ${score.scale}`,
      });
      const isThinned = dots.reduce((count, trace) => count + trace.x.length, 0) < scored.length;
      return [
        "Each dot is a trial, at the time when it finished. Click one for its details.",
        isThinned && " The picture is thinned; filter to see every trial.",
      ];
    },
  });
}

function targetLine(target, colors) {
  const label = { text: "target", textposition: "start", yanchor: "bottom" };
  const line = { color: colors.muted, width: 1, dash: "dot" };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: target, y1: target, line, label };
}
