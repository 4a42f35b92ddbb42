// One plotly.js chart in the page's look. `loadPlotly` is put in scope by assets.py.

import { h } from "./dom.js";
import { shorten } from "./format.js";
import { Tracer } from "./tracer.js";

const CLICK_SLACK = 4;
const CONFIG = {
  displaylogo: false,
  showTips: false,
  typesetMath: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { scale: 2, filename: "sweep" },
};

/** Loaded for the first chart, so that the rest of the page is on screen meanwhile. */
let Plotly;

/** plotly.js reads tags and entities in any text that it is given. */
export function plainText(text, length = 48) {
  return shorten(text, length).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function axisLayout(colors, title, options = {}) {
  return {
    title: { text: plainText(title), standoff: 8, font: { size: 12 } },
    gridcolor: colors.grid,
    linecolor: colors.grid,
    zeroline: false,
    automargin: true,
    exponentformat: "power",
    minexponent: 4,
    minorloglabels: "complete",
    ...options,
  };
}

/** For a range of numbers. Across many powers of ten, the steps between them get no labels. */
export function scaleLayout({ scale, low, high }) {
  return { type: scale, minorloglabels: high - low > 2.5 ? "none" : "complete" };
}

/** A trace with a marker per trial, which shows that trial when hovered and opens it when clicked. */
export function trialMarkers(trials, x, y, marker) {
  const customdata = trials.map((trial) => trial.index);
  return { type: "scatter", mode: "markers", x: trials.map(x), y: trials.map(y), customdata, hoverinfo: "none", marker };
}

/** Rings around the best trial and the open one, if they are among these trials. */
export function ringMarkers(store, trials, x, y) {
  const { best, selected, colors } = store;
  const ringed = trials.filter((trial) => trial === best || trial === selected);
  const color = ringed.map((trial) => (trial === selected ? colors.selected : colors.best));
  return trialMarkers(ringed, x, y, { symbol: "circle-open", size: 15, color, line: { width: 2 } });
}

export class Chart {
  element = h("div.sj-chart");
  #tracer = new Tracer();
  #isWired = false;

  constructor({ store, tooltip, signal }) {
    Object.assign(this, { store, tooltip });
    this.element.addEventListener("pointerleave", () => this.#hover());
    signal.addEventListener("abort", () => Plotly?.purge(this.element));

    // In 3D, plotly's own click fires at the start of a rotation, or not at all.
    let pressed;
    this.element.addEventListener("pointerdown", ({ x, y }) => (pressed = { x, y, trial: tooltip.trial }), true);
    this.element.addEventListener("click", ({ x, y }) => {
      const trial = pressed?.trial ?? tooltip.trial;
      if (trial && pressed && Math.hypot(x - pressed.x, y - pressed.y) < CLICK_SLACK) store.select(trial);
    });
  }

  /** Zoom and camera survive a redraw for as long as `layout.uirevision` stays the same. */
  async draw(traces, layout, config = {}) {
    Plotly ??= loadPlotly();
    const { colors } = this.store;
    const look = {
      width: this.element.clientWidth,
      height: this.element.clientHeight,
      margin: { l: 52, r: 16, t: 12, b: 42 },
      font: { family: colors.font, size: 11, color: colors.muted },
      paper_bgcolor: colors.card,
      plot_bgcolor: colors.card,
      modebar: { bgcolor: colors.card, color: colors.muted, activecolor: colors.text },
      showlegend: false,
      hovermode: "closest",
      uirevision: "kept",
    };
    await Plotly.react(this.element, traces, { ...look, ...layout }, { ...CONFIG, ...config });
    if (this.#isWired) return;
    this.#isWired = true;
    this.element.append(this.#tracer.element);
    this.element.on("plotly_hover", ({ points }) => this.#hover(points[0]));
    for (const event of ["plotly_unhover", "plotly_relayout"]) this.element.on(event, () => this.#hover());
  }

  #hover(point) {
    this.tooltip.show(this.store.trials.get(point?.customdata), point);
    this.#tracer.show(point);
  }
}
