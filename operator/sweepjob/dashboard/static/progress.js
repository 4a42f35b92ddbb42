// The best score over time, and each trial's score when it last ran.

import { THINNED, thinned } from "./crowds.js";
import { timeUnit } from "./format.js";
import { outlierNote, tameLayout } from "./outliers.js";
import { NO_SCORES, panel } from "./panel.js";
import { Chart, axisLayout, ringMarkers, scaleLayout, trialMarkers } from "./plot.js";
import { PHASES } from "./theme.js";

const MOST_DOTS_A_PHASE = 800;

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
      // A paused trial may get its last phase hours after it ran.
      const when = (trial) => Math.max(0, ...trial.stints.map(([, end]) => end)) / unit.seconds;
      const scored = store.matching.filter((trial) => trial.score != null);
      const leaders = leadersOverTime(scored, when, store.sign);
      const bestSoFar = {
        type: "scatter",
        mode: "lines",
        x: [...leaders.map(when), sweep.elapsed / unit.seconds],
        y: [...leaders, leaders.at(-1)].map((trial) => trial?.score),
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
        yaxis: axisLayout(colors, score.name, { ...scaleLayout(score.scale), ...tameLayout(store, store.outliers) }),
        shapes: target == null ? [] : [targetLine(target, colors)],
        uirevision: `${unit.name} ${score.scale} ${store.showsOutliers}`,
      });
      const isThinned = dots.reduce((count, trace) => count + trace.x.length, 0) < scored.length;
      return [
        "Each dot is a trial, at the time when it last ran. Click one for its details.",
        isThinned && THINNED,
        outlierNote(store, store.outliers),
      ];
    },
  });
}

/** The trials that beat all before them. Only those of the highest tier here can. */
function leadersOverTime(trials, when, sign) {
  const tier = trials.reduce((highest, trial) => Math.min(highest, trial.tier), Infinity);
  const contenders = trials.filter((trial) => trial.tier === tier).map((trial) => [when(trial), trial]);
  const leaders = [];
  for (const [, trial] of contenders.sort(([a], [b]) => a - b)) {
    if (!leaders.length || sign * (trial.score - leaders.at(-1).score) > 0) leaders.push(trial);
  }
  return leaders;
}

function targetLine(target, colors) {
  const label = { text: "target", textposition: "start", yanchor: "bottom" };
  const line = { color: colors.muted, width: 1, dash: "dot" };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: target, y1: target, line, label };
}
