// One plotly.js chart in the page's look. `loadPlotly` is put in scope by assets.py.

import { h } from "./dom.js";
import { shorten } from "./labels.js";
import { INTERVAL } from "./series.js";
import { Tracer } from "./tracer.js";

/** Wide enough for most labels: where they do not fit, plotly draws the chart a second time. */
export const MARGIN = { l: 60, r: 16, t: 12, b: 48 };

export const IS_TOUCH_SCREEN = matchMedia("(pointer: coarse)");
const CLICK_SLACK = 4;
const DOUBLE_CLICK_MS = 300;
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
    ...options,
  };
}

/** For a range of numbers. On a log scale, plotly's own labels crowd each other and read like `2×10`. */
export function scaleLayout(scale) {
  return scale === "log" ? { type: scale, tickformat: "~g", nticks: 4 } : { type: scale };
}

/** A metric against a measure of progress, whose ticks are whole numbers also where there are only a few intervals. */
export function curveLayout(colors, { metric, scale, measure, longest }) {
  const [title, ticks] = measure === INTERVAL ? ["interval", longest <= 6 && { dtick: 1 }] : [measure];
  const xaxis = axisLayout(colors, title, { showgrid: false, showline: true, ...ticks });
  return { xaxis, yaxis: axisLayout(colors, metric, scaleLayout(scale)) };
}

/** A trace with a marker per trial, which shows that trial when hovered and opens it when clicked. */
export function trialMarkers(trials, x, y, marker) {
  const customdata = trials.map((trial) => trial.index);
  return {
    type: "scatter",
    mode: "markers",
    x: trials.map(x),
    y: trials.map(y),
    customdata,
    hoverinfo: "none",
    marker,
  };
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
    this.#openTrialsOnClick();
  }

  /** Zoom and camera survive a redraw for as long as `layout.uirevision` stays the same. */
  async draw(traces, layout, config = {}) {
    Plotly ??= loadPlotly();
    const { colors } = this.store;
    const look = {
      width: this.element.clientWidth,
      height: this.element.clientHeight,
      margin: MARGIN,
      font: { family: colors.font, size: 11, color: colors.muted },
      paper_bgcolor: colors.card,
      plot_bgcolor: colors.card,
      modebar: { bgcolor: colors.card, color: colors.muted, activecolor: colors.text },
      showlegend: false,
      hovermode: "closest",
      // On a phone the charts fill the screen, so a swipe must scroll.
      dragmode: IS_TOUCH_SCREEN.matches ? false : "zoom",
      uirevision: "kept",
    };
    const drawn = traces.filter((trace) => trace.x.length);
    await Plotly.react(this.element, drawn, { ...look, ...layout }, { ...CONFIG, ...config });
    if (this.#isWired) return;
    this.#isWired = true;
    this.element.append(this.#tracer.element);
    this.#openTrialsOnTap();
    this.element.on("plotly_hover", ({ points }) => this.#hover(points[0]));
    for (const event of ["plotly_unhover", "plotly_relayout"]) this.element.on(event, () => this.#hover());
  }

  /** plotly's own click also fires for half a double-click, which zooms out, and in 3D for a rotation. */
  #openTrialsOnClick() {
    let pressed;
    let opening;
    const press = ({ x, y, timeStamp }) => {
      const isSecond = timeStamp - pressed?.timeStamp < DOUBLE_CLICK_MS;
      pressed = { x, y, timeStamp, isSecond, trial: this.tooltip.trial };
      if (isSecond) clearTimeout(opening);
    };
    this.element.addEventListener("pointerdown", press, { capture: true });
    this.element.addEventListener("click", ({ x, y }) => {
      if (!pressed || pressed.isSecond || Math.hypot(x - pressed.x, y - pressed.y) > CLICK_SLACK) return;
      const trial = pressed.trial ?? this.tooltip.trial;
      clearTimeout(opening);
      if (trial) opening = setTimeout(() => this.store.select(trial), DOUBLE_CLICK_MS);
    });
  }

  /** A finger does not hover before it taps. The browser cancels a touch that scrolls the page. */
  #openTrialsOnTap() {
    let isTap = false;
    const note = ({ type, pointerType }) => (isTap = type === "pointerdown" && pointerType === "touch");
    for (const type of ["pointerdown", "pointercancel"]) this.element.addEventListener(type, note, { capture: true });
    this.element.on("plotly_click", ({ points }) => {
      const trial = this.store.trials.get(points[0].customdata);
      if (isTap && trial) this.store.select(trial);
    });
  }

  #hover(point) {
    this.tooltip.show(this.store.trials.get(point?.customdata), point);
    this.#tracer.show(point);
  }
}
