// The primary metric of a few trials, each in a colour of its own.

import { curveLayout } from "./plot.js";
import { INTERVAL, lineTrace, measuresOf, seriesOf } from "./series.js";

const MOST_DOTS = 40;

/** `curves` are `{ trial, name, color }`. A policy's `verdict` adds a mark at the value that it asked for. */
export function drawFewCurves(chart, store, curves, verdict) {
  const { sweep, colors, score } = store;
  const [measure] = measuresOf(sweep, score.name);
  const seriesFor = (trial) => seriesOf(sweep, trial, score.name, measure);
  const traces = curves.map(({ trial, name, color }) => {
    const mode = trial.intervals <= MOST_DOTS ? "lines+markers" : "lines";
    return lineTrace([trial], seriesFor, {
      metric: score.name,
      name,
      mode,
      line: { color, width: 2 },
      marker: { size: 4 },
    });
  });
  const judgedAt = measure === INTERVAL ? verdict?.interval : verdict?.progress;
  if (judgedAt != null && verdict.threshold != null) {
    const marker = { symbol: "line-ew", size: 18, line: { color: colors.text, width: 2 } };
    traces.push({
      mode: "markers",
      name: "threshold",
      x: [judgedAt],
      y: [verdict.threshold],
      hoverinfo: "skip",
      marker,
    });
  }
  const longest = Math.max(...curves.map(({ trial }) => seriesFor(trial).at(-1)?.[0] ?? 0));
  return chart.draw(traces, {
    ...curveLayout(colors, { metric: score.name, scale: score.scale, measure, longest }),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    uirevision: `${curves.map(({ trial }) => trial.index)} ${score.scale}`,
  });
}
