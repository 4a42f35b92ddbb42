// What the page of a sweep and that of a comparison share: the theme, the notice and a grid of panels.

import { h, patch } from "./dom.js";
import { Painter } from "./panel.js";
import { Store } from "./store.js";
import { followTheme } from "./theme.js";
import { Tooltip } from "./tooltip.js";

/** Lives in `root`, which must be in the document. `tools` are elements to put beside the heading. */
export class Page {
  store = new Store();
  #lifetime = new AbortController();
  #notice = h("p.sj-notice", { role: "alert" });

  constructor(root, tools = []) {
    const [store, signal] = [this.store, this.#lifetime.signal];
    const onclick = followTheme(root, store, signal);
    const theme = h("button.sj-button", { "aria-label": "Switch between light and dark", onclick }, "◐");
    this.tools = h("div.sj-controls", {}, tools, theme);
    /** What every part of the page is made from. */
    this.context = { root, store, signal, tooltip: new Tooltip(root, store, signal) };
    this.main = h("main", {}, this.tools);
    root.replaceChildren(this.main, this.context.tooltip.element, this.#notice);
  }

  /** Says why what is shown may be out of date. An empty text takes that back. */
  notify(text) {
    patch(this.#notice, text || null);
  }

  close() {
    this.#lifetime.abort();
  }

  /** `top` goes above the panels. */
  layOut(top, panels) {
    const cards = panels.map((panel) => panel.element);
    this.main.replaceChildren(...top, h("div.sj-grid", {}, cards));
    new Painter(panels, this.context);
  }
}
