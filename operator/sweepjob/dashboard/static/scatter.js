// Any two or three parameters against each other or the score, coloured by score.

import { SCORE } from "./axes.js";
import { picker } from "./dom.js";
import { countOf, formatValue } from "./format.js";
import { outlierNote, tameLayout } from "./outliers.js";
import { NO_SCORES, panel } from "./panel.js";
import { Chart, MARGIN, axisLayout, plainText, ringMarkers, scaleLayout, trialMarkers } from "./plot.js";
import { spread } from "./spreading.js";

/** About how many pixels of the shorter side the dots of all values have between them. */
const PIXELS_FOR_DOTS = 240;

let hasWebGl;

export function scatterPanel(context) {
  return pointsPanel(context, { id: "scatter", title: "Scatter", labels: ["X", "Y"], draw: drawFlat });
}

export function scatter3dPanel(context) {
  const options = { id: "scatter3d", title: "3D scatter", labels: ["X", "Y", "Z"], draw: drawSpatial };
  return { ...pointsPanel(context, { ...options, needs: webGlProblem }), isSlowToStart: true };
}

function webGlProblem() {
  hasWebGl ??= document.createElement("canvas").getContext("webgl") !== null;
  return hasWebGl ? null : "This picture needs WebGL, which this browser has turned off.";
}

function pointsPanel(context, { id, title, labels, draw, needs }) {
  const { store } = context;
  const chart = new Chart(context);
  let keys = [];
  let isChosen = false;
  const pickers = labels.map((label, at) =>
    picker(label, (key) => {
      keys[at] = key;
      isChosen = true;
      card.draw();
    }),
  );
  const card = panel({
    id,
    title,
    controls: pickers.map((each) => each.element),
    body: chart.element,
    obstacle: () => (store.scores.length ? needs?.() : NO_SCORES),
    async draw() {
      const offered = store.labels(28);
      if (!isChosen || !keys.every((key) => offered.has(key))) keys = defaultKeys(store, labels.length);
      isChosen ||= store.sweep.importance.shares.length > 0;
      pickers.forEach((each, at) => each.show([...offered], keys[at]));
      const axes = keys.map((key) => store.axes.find((axis) => axis.key === key));
      const trials = store.matching.filter((trial) => axes.every((axis) => axis.read(trial) != null));
      // The best are drawn last, on top.
      trials.sort((a, b) => (store.merit(a) ?? 0) - (store.merit(b) ?? 0));
      const groups = Object.groupBy(trials, (trial) => (trial.score == null ? "unscored" : "scored"));
      await draw(chart, store, axes, trials, groups);
      const absent = store.matching.length - trials.length;
      return [
        needs && "Drag to rotate. ",
        absent > 0 && `Not shown: ${countOf(absent, "trial")} with no value here.`,
        keys.includes(SCORE) && outlierNote(store, store.outliers),
      ];
    },
  });
  return card;
}

/** The most important parameters that all trials have, and the score. */
function defaultKeys(store, count) {
  const suitability = (axis) => axis.varies * (axis.missing ? 1 : 2);
  const parameters = store.byImportance.sort((a, b) => suitability(b) - suitability(a));
  return [...Array.from({ length: count - 1 }, (_, at) => parameters[at % parameters.length].key), SCORE];
}

function tickLayout(axis, asText) {
  const ticks = axis.ticks();
  const tickvals = ticks.map(({ value }) => axis.place(value));
  const margin = axis.gap / 2 || (axis.high - axis.low) / 16;
  const range = margin ? { range: [axis.low - margin, axis.high + margin] } : {};
  return { type: "linear", tickvals, ticktext: ticks.map(({ label }) => asText(label)), ...range };
}

function scoreColors(store, trials) {
  // Signed, so that higher scores are higher up on the colour bar whatever the goal.
  const { sign, colors } = store;
  const color = trials.map((trial) => sign * store.merit(trial));
  return { color, colorscale: colors.scale, reversescale: sign < 0, cmin: Math.min(0, sign), cmax: Math.max(0, sign) };
}

function colorBar(store) {
  const scores = [0, 0.25, 0.5, 0.75, 1].map((share) => store.scores[Math.round(share * (store.scores.length - 1))]);
  const tickvals = scores.map((score) => store.sign * store.merits.get(score));
  return { thickness: 8, outlinewidth: 0, xpad: 6, tickvals, ticktext: scores.map((score) => formatValue(score, 3)) };
}

function drawFlat(chart, store, axes, trials, { scored = [], unscored = [] }) {
  const { colors } = store;
  const { places, longestRow } = spread(trials, axes);
  // A range of numbers gets plotly's own ticks, which follow the zoom.
  const [x, y] = axes.map((axis, at) => (axis.gap ? (trial) => places.get(trial)[at] : axis.read));
  const tame = (axis) => axis.key === SCORE && tameLayout(store, store.outliers);
  const ticks = (axis) => (axis.gap ? tickLayout(axis, plainText) : { ...scaleLayout(axis.scale), ...tame(axis) });
  const labels = store.labels(44);
  const [xaxis, yaxis] = axes.map((axis) => axisLayout(colors, labels.get(axis.key), ticks(axis)));
  const mostRows = longestRow * Math.max(...axes.map(({ gap, low, high }) => (gap ? 1 + (high - low) / gap : 0)));
  const size = Math.max(3, Math.min(trials.length > 400 ? 5 : 9, PIXELS_FOR_DOTS / mostRows));
  const traces = [
    trialMarkers(unscored, x, y, { symbol: "x", size, color: colors.faint }),
    trialMarkers(scored, x, y, { ...scoreColors(store, scored), size, colorbar: colorBar(store) }),
    ringMarkers(store, trials, x, y),
  ];
  return chart.draw(traces, { xaxis, yaxis, margin: { ...MARGIN, r: 80 }, uirevision: revision(store, axes) });
}

function drawSpatial(chart, store, axes, trials, { scored = [], unscored = [] }) {
  const { colors } = store;
  const { places } = spread(trials, axes);
  const [x, y, z] = axes.map((_, at) => (trial) => places.get(trial)[at]);
  const labels = store.labels(24);
  const markers = (some, marker) => ({ ...trialMarkers(some, x, y, marker), type: "scatter3d", z: some.map(z) });
  const [xaxis, yaxis, zaxis] = axes.map((axis) => ({
    ...tickLayout(axis, sceneText),
    title: { text: sceneText(labels.get(axis.key)), font: { size: 11 } },
    tickfont: { size: 10 },
    gridcolor: colors.faint,
    zeroline: false,
    showspikes: false,
  }));
  const size = trials.length > 400 ? 2.5 : 4.5;
  const traces = [
    markers(unscored, { size, color: colors.faint }),
    markers(scored, { ...scoreColors(store, scored), size }),
  ];
  const camera = { eye: { x: 1.3, y: -1.5, z: 0.65 }, center: { x: 0, y: 0, z: -0.2 } };
  const layout = {
    scene: { xaxis, yaxis, zaxis, camera, aspectmode: "cube", dragmode: "turntable" },
    margin: { l: 0, r: 0, t: 0, b: 0 },
    uirevision: revision(store, axes),
  };
  // The wheel scrolls the page, so zooming has buttons.
  const modeBarButtons = [["tableRotation", "zoom3d", "resetCameraLastSave3d", "toImage"]];
  return chart.draw(traces, layout, { scrollZoom: false, modeBarButtons });
}

/** In a 3D scene plotly.js strips tags even from escaped text, so tags and entities are broken up. */
function sceneText(text) {
  return text
    .replaceAll("<", "‹")
    .replaceAll(">", "›")
    .replace(/&(?=#?\w+;)/g, "& ");
}

function revision(store, axes) {
  return [...axes.map((axis) => `${axis.key} ${axis.scale}`), store.showsOutliers].join();
}
