// One plotly.js chart in the page's look. `Plotly` is put in scope by assets.py.

import { h } from "./dom.js";
import { shorten } from "./format.js";

const CONFIG = {
  displaylogo: false,
  showTips: false,
  typesetMath: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { scale: 2, filename: "sweep" },
};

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
  #isWired = false;

  /** `handlers` are for plotly's events, by name. */
  constructor({ store, tooltip, signal }, handlers = {}) {
    const trialAt = (event) => store.trials.get(event.points?.[0]?.customdata);
    this.store = store;
    this.handlers = {
      plotly_hover: (event) => tooltip.show(trialAt(event), event.points?.[0]),
      plotly_unhover: () => tooltip.hide(),
      plotly_click: (event) => trialAt(event) && store.select(trialAt(event)),
      ...handlers,
    };
    this.element.addEventListener("pointerleave", () => tooltip.hide());
    signal.addEventListener("abort", () => Plotly.purge(this.element));
  }

  /** Zoom and camera survive a redraw for as long as `layout.uirevision` stays the same. */
  async draw(traces, layout, config = {}) {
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
    if (!this.#isWired) for (const [name, handler] of Object.entries(this.handlers)) this.element.on(name, handler);
    this.#isWired = true;
  }
}
