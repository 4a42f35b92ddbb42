// Parallel coordinates. Brushing an axis filters every other panel.
//
// The lines are ordinary plotly.js traces under axes of our own. Its `parcoords` trace has no log scales or missing
// values, and its lines cannot be pointed at or highlighted.

import { THINNED, linedTrials, thinned } from "./crowds.js";
import { h, picker } from "./dom.js";
import { outlierNote } from "./outliers.js";
import { panel } from "./panel.js";
import { AxisColumn } from "./parallel-axis.js";
import { Chart } from "./plot.js";
import { translucent } from "./theme.js";

const MIN_AXIS_GAP = 120;
/** A name may take two lines. */
const PIXELS_A_LETTER = 5.5;
const FEW_AXES = 7;
const COLOR_BANDS = 24;
/** Up to this many line segments, lines are curved and follow a brush while it moves. */
const FEW_SEGMENTS = 2500;
const MOST_GREY_LINES = 400;
const CURVE_STEPS = 14;

export function parallelPanel(context) {
  const { store } = context;
  const chart = new Chart(context);
  const overlay = h("div.sj-axes");
  const stage = h("div.sj-parallel", {}, chart.element, overlay);
  /** In the order on screen. */
  let columns = [];

  let showsAll = false;
  let foremost;
  const extent = picker("Parameters", (choice) => {
    showsAll = choice === "all";
    card.draw();
  });
  /** With many parameters, the score would be far out of view. The choice is made once, so that axes stay put. */
  const shownParameters = () => {
    const varied = store.byImportance.filter((axis) => axis.varies).map((axis) => axis.key);
    const few = foremost ?? varied.slice(0, FEW_AXES);
    if (store.sweep.importance.shares.length) foremost = few;
    const options = [
      ["few", `${FEW_AXES} ${foremost ? "most important" : "first"}`],
      ["all", `all ${varied.length}`],
    ];
    extent.show(options, showsAll ? "all" : "few");
    extent.element.hidden = varied.length <= FEW_AXES;
    const keys = showsAll ? varied : few;
    return store.parameters.filter(({ key }) => !varied.length || keys.includes(key) || store.filters.brushes.has(key));
  };

  const isLight = () => store.matching.length * columns.length <= FEW_SEGMENTS;
  const actions = {
    brush(key, ranges, isFinal) {
      if (!isFinal && store.sweep.trials.length * columns.length > FEW_SEGMENTS) return;
      store.brush(key, ranges, isFinal);
      if (!isFinal) card.draw();
    },
    move(column, places) {
      const from = columns.indexOf(column);
      columns.splice(Math.max(0, from + places), 0, ...columns.splice(from, 1));
      card.draw();
    },
  };

  const card = panel({
    id: "parallel",
    title: "Parallel coordinates",
    controls: [extent.element],
    body: h("div.sj-scroll", {}, stage),
    obstacle: () => !store.sweep.trials.length && "No trial has been made yet.",
    async draw() {
      const axes = [...shownParameters(), store.score];
      if (axes.length !== columns.length || axes.some((axis) => !columns.some(({ key }) => key === axis.key))) {
        columns = axes.map((axis) => new AxisColumn(axis.key, actions));
        overlay.replaceChildren(...columns.map((column) => column.element));
      }
      stage.style.minWidth = `${MIN_AXIS_GAP * columns.length}px`;
      const labels = store.labels(Math.floor(stage.clientWidth / columns.length / PIXELS_A_LETTER));
      for (const [place, column] of columns.entries()) {
        const axis = axes.find(({ key }) => key === column.key);
        column.show(axis, store, place, labels.get(axis.key));
      }
      const lined = linedTrials(store);
      await drawLines(chart, store, lined, columns, isLight());
      return [
        "Drag along an axis to filter; Shift adds a range, a click clears it. Drag a name to move it.",
        lined.length < store.matching.length && THINNED,
        outlierNote(store, store.outliers),
      ];
    },
  });
  return card;
}

function drawLines(chart, store, lined, columns, isLight) {
  const { colors, matching, best, selected } = store;
  const lines = (trials, line) => ({ ...paths(trials, columns, isLight ? CURVE_STEPS : 2), line });
  const crowding = Math.min(1, 8 / Math.sqrt(lined.length));

  const matched = new Set(matching);
  const others = store.listed.filter((trial) => !matched.has(trial));
  const grey = thinned(others, MOST_GREY_LINES);
  // A trace has one colour, so lines are grouped in bands of score. The best are drawn last, on top.
  const bands = Array.from({ length: COLOR_BANDS + 1 }, () => []);
  for (const trial of lined) bands[Math.ceil((store.merit(trial) ?? 0) * COLOR_BANDS)].push(trial);
  const bandTrace = (trials, band) => {
    const color = band ? colors.ofMerit(band / COLOR_BANDS) : colors.faint;
    return lines(trials, { color: translucent(color, 0.2 + 0.65 * crowding), width: isLight ? 1.5 : 1 });
  };
  const traces = [
    { ...lines(grey, { color: translucent(colors.faint, 0.3), width: 1 }), hoverinfo: "skip" },
    ...bands.map(bandTrace),
    lines(matched.has(best) ? [best] : [], { color: colors.best, width: 3 }),
    lines(matched.has(selected) ? [selected] : [], { color: colors.selected, width: 3 }),
  ];
  const layout = {
    xaxis: { range: [-0.5, columns.length - 0.5], visible: false, fixedrange: true },
    yaxis: { range: [-0.02, 1.02], visible: false, fixedrange: true },
    margin: { l: 0, r: 0, t: 0, b: 0 },
    uirevision: undefined,
  };
  return chart.draw(traces, layout, { displayModeBar: false });
}

function paths(trials, columns, steps) {
  const [x, y, customdata] = [[], [], []];
  for (const trial of trials) {
    const heights = columns.map((column) => column.heightOf(trial));
    for (let point = 0; point <= steps * (heights.length - 1); point++) {
      const [gap, along] = [Math.floor(point / steps), (point % steps) / steps];
      const eased = along * along * (3 - 2 * along);
      x.push(gap + along);
      y.push(heights[gap] + eased * ((heights[gap + 1] ?? 0) - heights[gap]));
      customdata.push(trial.index);
    }
    for (const values of [x, y, customdata]) values.push(null);
  }
  return { type: "scatter", mode: "lines", x, y, customdata, hoverinfo: "none" };
}
