// The card that follows the pointer over a trial, in every chart.

import { facts, h, patch, phaseBadge } from "./dom.js";
import { explanation } from "./fields.js";
import { formatScore, formatValue } from "./format.js";
import { shorten } from "./labels.js";

const GAP = 16;
const MAX_PARAMETERS = 8;

export class Tooltip {
  element = h("div.sj-tooltip", { role: "tooltip", hidden: "" });
  #pointer = { x: 0, y: 0 };

  constructor(root, store, signal) {
    Object.assign(this, { root, store });
    const follow = (event) => {
      this.#pointer = { x: event.clientX, y: event.clientY };
      if (!this.element.hidden) this.#place();
    };
    for (const type of ["pointermove", "pointerdown"]) root.addEventListener(type, follow, { capture: true, signal });
  }

  /** No trial hides it. `point` is plotly's: a report of the metric that its trace's `meta` names, if any. */
  show(trial, point) {
    this.trial = trial;
    this.element.hidden = !trial;
    if (!trial) return;
    const { parameters, score } = this.store;
    const metric = point.data.meta;
    const active = parameters.filter((axis) => axis.varies && axis.read(trial) != null).slice(0, MAX_PARAMETERS);
    const why = explanation(this.store.sweep, trial);
    patch(
      this.element,
      h("header", {}, h("strong", {}, `Trial ${trial.index}`), phaseBadge(trial.phase)),
      why && h("p", {}, shorten(why, 280)),
      facts([
        [`${shorten(metric ?? "", 30)} at ${formatValue(point.x)}`, metric && formatScore(point.y)],
        [metric ? "Score" : shorten(score.name, 30), formatScore(trial.score)],
        ...active.map((axis) => [axis.name, shorten(formatValue(axis.read(trial)), 40)]),
      ]),
    );
    this.#place();
  }

  #place() {
    const { x, y } = this.#pointer;
    const { offsetWidth: width, offsetHeight: height, style } = this.element;
    const frame = this.root.getBoundingClientRect();
    const left = x + GAP + width > frame.right ? x - GAP - width : x + GAP;
    const top = y + GAP + height > Math.min(frame.bottom, innerHeight) ? y - GAP - height : y + GAP;
    style.translate = `${Math.max(0, left - frame.left)}px ${Math.max(0, top - frame.top)}px`;
  }
}
