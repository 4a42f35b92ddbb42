// Every trial's learning curve, and where it was cut short.

import { THINNED, linedTrials, thinned } from "./crowds.js";
import { picker } from "./dom.js";
import { countOf } from "./format.js";
import { shortenAll } from "./labels.js";
import { findOutliers, outlierNote, tameLayout } from "./outliers.js";
import { panel } from "./panel.js";
import { Chart, IS_TOUCH_SCREEN, curveLayout, trialMarkers } from "./plot.js";
import { INTERVAL, endOf, lineTrace, measuresOf, metricNames, metricOf, seriesOf } from "./series.js";
import { translucent } from "./theme.js";

const POINT_BUDGET = 30000;
const MIN_POINTS_A_LINE = 6;
/** The usual curve keeps at least a ninth of the chart's height. */
const CURVE_REACH = 4;
/** Each mark is an element of its own, which costs far more than a point of a line. */
const MOST_MARKS_A_PHASE = 200;
/** From the back to the front. */
const END_SYMBOLS = {
  Cancelled: "square",
  Stopped: "x",
  Paused: "diamond",
  Pending: "diamond",
  Succeeded: "circle",
  Failed: "triangle-down",
  Running: "circle",
};

export function curvesPanel(context) {
  const { store } = context;
  const chart = new Chart(context);
  const chosen = {};
  const choose = (what) => (name) => {
    chosen[what] = name;
    card.draw();
  };
  const pickers = { metric: picker("Metric", choose("metric")), measure: picker("Against", choose("measure")) };
  /** Offers the names, and gives the one that is picked. */
  const offer = (what, names) => {
    const picked = names.includes(chosen[what]) ? chosen[what] : names[0];
    pickers[what].show(
      [...shortenAll(names, 28)].map(([name, label]) => [name, name === INTERVAL ? "interval" : label]),
      picked,
    );
    pickers[what].element.hidden = names.length === 1;
    return picked;
  };
  const card = panel({
    id: "curves",
    title: "Learning curves",
    controls: [pickers.metric.element, pickers.measure.element],
    body: chart.element,
    obstacle() {
      const hasValues = (trial) => trial.curve?.finite || trial.metrics;
      return !store.sweep.trials.some(hasValues) && "No trial has reported a finite value yet.";
    },
    draw() {
      const metric = offer("metric", metricNames(store.sweep, store.sweep.trials));
      return drawCurves(chart, store, metric, offer("measure", measuresOf(store.sweep, metric)));
    },
  });
  return card;
}

async function drawCurves(chart, store, metric, measure) {
  const { sweep, matching, colors, best, selected } = store;
  const lined = linedTrials(store);
  const series = new Map(lined.map((trial) => [trial, seriesOf(sweep, trial, metric, measure)]));
  const seriesFor = (trial) => series.get(trial);
  const drawn = lined.filter((trial) => endOf(seriesFor(trial)));
  const points = drawn.reduce((sum, trial) => sum + seriesFor(trial).length, 0);
  const most = points > POINT_BUDGET ? Math.max(MIN_POINTS_A_LINE, POINT_BUDGET / drawn.length) : Infinity;
  const crowding = Math.min(1, 7 / Math.sqrt(drawn.length));

  const ends = (trials, marker) => ({
    ...trialMarkers(
      trials,
      (trial) => endOf(seriesFor(trial))[0],
      (trial) => endOf(seriesFor(trial))[1],
      marker,
    ),
    meta: metric,
  });
  const groups = Object.keys(END_SYMBOLS).map((phase) => [phase, drawn.filter((trial) => trial.phase === phase)]);
  const lines = groups.map(([phase, trials]) => {
    const line = { color: translucent(colors[phase], 0.05 + 0.55 * crowding), width: crowding < 0.5 ? 1 : 1.4 };
    return lineTrace(trials, seriesFor, { metric, most, line });
  });
  let lacksMarks = false;
  const markers = groups.map(([phase, trials]) => {
    const size = (phase === "Succeeded" ? 0.6 : 1) * (4 + 4 * crowding);
    // In a crowd, only an early end is worth a mark, or a curve that is too short for a line.
    const needsMark = (trial) => phase !== "Succeeded" || crowding > 0.5 || seriesFor(trial).length === 1;
    const marked = trials.filter(needsMark);
    lacksMarks ||= marked.length > MOST_MARKS_A_PHASE;
    return ends(thinned(marked, MOST_MARKS_A_PHASE), {
      symbol: END_SYMBOLS[phase],
      color: colors[phase],
      size,
      line: { width: 0 },
    });
  });
  const highlights = [
    [best, colors.best],
    [selected, colors.selected],
  ]
    .filter(([trial]) => drawn.includes(trial))
    .flatMap(([trial, color]) => [
      lineTrace([trial], seriesFor, { metric, line: { color, width: 2.5 } }),
      ends([trial], { symbol: END_SYMBOLS[trial.phase], color, size: 9 }),
    ]);

  const longest = drawn.reduce((length, trial) => Math.max(length, seriesFor(trial).at(-1)[0]), 0);
  const isPrimary = metric === store.score.name;
  const scale = isPrimary ? store.score.scale : "linear";
  const anchor = isPrimary ? best?.score : best && metricOf(best, metric)?.value;
  const values = drawn.map((trial) => seriesFor(trial).map(([, value]) => value ?? NaN));
  const outliers = findOutliers(values, { scale, anchor, reach: CURVE_REACH });
  const { xaxis, yaxis } = curveLayout(colors, { metric, scale, measure, longest });
  await chart.draw([...lines, ...markers, ...highlights], {
    xaxis,
    yaxis: { ...yaxis, ...tameLayout(store, outliers) },
    uirevision: `${metric} ${measure} ${scale} ${store.showsOutliers}`,
  });
  const [isSample, absent] = [lined.length < matching.length, lined.length - drawn.length];
  return [
    drawn.some((trial) => trial.phase === "Stopped") && "× marks a stop: point at it to see why. ",
    !IS_TOUCH_SCREEN.matches && "Drag to zoom, double-click to undo.",
    (isSample || most < Infinity || lacksMarks) && THINNED,
    !isSample && absent > 0 && ` Not shown: ${countOf(absent, "trial")} with no value.`,
    outlierNote(store, outliers),
  ];
}
