// Puts the page together. The report, the dashboard and the widget differ only in where its data comes from.

import { computePanel } from "./compute.js";
import { curvesPanel } from "./curves.js";
import { detailsDrawer } from "./details.js";
import { fill, h } from "./dom.js";
import { filterBar } from "./filters.js";
import { importancePanel } from "./importance.js";
import { Painter } from "./panel.js";
import { parallelPanel } from "./parallel.js";
import { progressPanel } from "./progress.js";
import { scatter3dPanel, scatterPanel } from "./scatter.js";
import { Store } from "./store.js";
import { summary } from "./summary.js";
import { tablePanel } from "./table.js";
import { followTheme } from "./theme.js";
import { timelinePanel } from "./timeline.js";
import { Tooltip } from "./tooltip.js";

const PANELS = [
  curvesPanel,
  progressPanel,
  parallelPanel,
  importancePanel,
  scatterPanel,
  scatter3dPanel,
  timelinePanel,
  computePanel,
  tablePanel,
];

/** Shows one sweep in `root`, which must be in the document. `tools` are elements to put beside its name. */
export class App {
  #lifetime = new AbortController();
  #store = new Store();
  #notice = h("p.sj-notice", { role: "alert" });

  constructor(root, tools = []) {
    Object.assign(this, { root, tools });
    this.flipTheme = followTheme(root, this.#store, this.#lifetime.signal);
    fill(root, h("main", {}, this.#notice, h("div.sj-controls", {}, tools)));
  }

  /** Takes what view.py makes. Later calls keep the filters, the zoom and the open trial. */
  show(sweep) {
    if (!this.#store.sweep) this.#build();
    this.#store.setSweep(sweep);
  }

  /** Says why what is shown may be out of date. An empty text takes that back. */
  notify(text) {
    this.#notice.textContent = text;
  }

  close() {
    this.#lifetime.abort();
  }

  #build() {
    const { root } = this;
    const [store, signal] = [this.#store, this.#lifetime.signal];
    const context = { root, store, signal, tooltip: new Tooltip(root, store, signal) };
    const theme = h(
      "button.sj-button",
      { "aria-label": "Switch between light and dark", onclick: this.flipTheme },
      "◐",
    );
    const panels = PANELS.map((make) => make(context));
    const grid = h(
      "div.sj-grid",
      {},
      panels.map((panel) => panel.element),
    );
    const main = h("main", {}, this.#notice, summary(context, [this.tools, theme]), filterBar(context), grid);
    fill(root, main, detailsDrawer(context), context.tooltip.element);
    new Painter(panels, context);
  }
}
