// The cards of the page, and when each is drawn.

import { h, patch } from "./dom.js";

export const ALL_TOPICS = ["sweep", "filter", "selection", "theme"];
export const NO_SCORES = "No trial has a score yet.";

/**
 * A card. `obstacle()` gives a sentence to show in place of the picture, if there is nothing to draw.
 * `draw()` may resolve to a note, which goes under the picture. `topics` are those of the store that outdate it.
 * A card that no filter outdates says so while there is one.
 */
export function panel({ id, title, controls = [], body, topics = ALL_TOPICS, obstacle, draw }) {
  const empty = h("p.sj-empty");
  const note = h("p.sj-note");
  const header = h(
    "header",
    {},
    h("h2", {}, title),
    !topics.includes("filter") && wholeSweepMark(),
    h("div.sj-controls", {}, controls),
  );
  const element = h("section.sj-card", { "data-panel": id, "aria-label": title }, header, body, empty, note);
  return {
    element,
    topics,
    async draw() {
      const reason = obstacle?.();
      element.classList.toggle("sj-is-empty", Boolean(reason));
      patch(empty, reason);
      patch(note, reason ? null : await draw());
    },
  };
}

/** Is shown only while a filter is set. */
export function wholeSweepMark() {
  return h("span.sj-whole", {}, "Whole sweep");
}

/**
 * Draws outdated panels one at a time, with a frame between them, so that the page answers meanwhile.
 * Those in view go first. Others are drawn once when the page is idle, and after that only when scrolled to.
 */
export class Painter {
  #outdated = new Set();
  #inView = new Set();
  #drawn = new Set();
  #isPainting = false;
  #isDragging = false;

  constructor(panels, { store, root, signal }) {
    Object.assign(this, { panels, signal });
    const panelOf = (entry) => panels.find((each) => each.element === entry.target);
    const visibility = new IntersectionObserver((entries) => {
      for (const entry of entries) this.#inView[entry.isIntersecting ? "add" : "delete"](panelOf(entry));
      this.#paint();
    });
    const widths = new Map();
    const sizes = new ResizeObserver((entries) => {
      for (const entry of entries) {
        if (widths.get(entry.target) !== entry.contentRect.width) this.#outdate(panelOf(entry));
        widths.set(entry.target, entry.contentRect.width);
      }
    });
    for (const each of panels) {
      store.subscribe(each.topics, () => this.#outdate(each));
      visibility.observe(each.element);
      sizes.observe(each.element);
    }
    signal.addEventListener("abort", () => [visibility, sizes].forEach((observer) => observer.disconnect()));

    // A redraw would drop the axis, brush or camera that the user is holding, or swallow a click.
    const hold = (isDragging) => (event) => {
      this.#isDragging = isDragging && event.button === 0 && !event.target.closest("select");
      this.#paint();
    };
    root.addEventListener("pointerdown", hold(true), { capture: true, signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, hold(false), { capture: true, signal });
  }

  #outdate(panel) {
    this.#outdated.add(panel);
    panel.element.setAttribute("aria-busy", true);
    this.#paint();
  }

  #next() {
    if (this.#isDragging || this.signal.aborted) return undefined;
    const waiting = this.panels.filter((each) => this.#outdated.has(each) && each.element.clientWidth > 0);
    const blank = waiting.filter((each) => !this.#drawn.has(each));
    return waiting.find((each) => this.#inView.has(each)) ?? blank.find((each) => !each.isSlowToStart) ?? blank[0];
  }

  async #paint() {
    if (this.#isPainting) return;
    this.#isPainting = true;
    while ((await nextFrame(), this.#next())) {
      if (!this.#inView.has(this.#next())) await idleMoment();
      const panel = this.#next();
      if (!panel) break;
      this.#outdated.delete(panel);
      this.#drawn.add(panel);
      await panel.draw().catch(reportError);
      panel.element.setAttribute("aria-busy", this.#outdated.has(panel));
    }
    this.#isPainting = false;
  }
}

function nextFrame() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

function idleMoment() {
  // Safari has no requestIdleCallback.
  return new Promise((resolve) => (globalThis.requestIdleCallback ?? setTimeout)(resolve));
}
