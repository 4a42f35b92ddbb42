// Keeps a few wild values, such as those of a loss that diverges, from flattening all the others.

import { h } from "./dom.js";
import { countOf } from "./format.js";

/**
 * `groups` has each trial's values. A trial is wild if it goes beyond the usual trial's values and the `anchor` by over
 * `reach` times their span. Gives how many are, and the `range` of the others, which on a log scale is in exponents.
 */
export function findOutliers(groups, { scale, anchor, reach }) {
  const place = scale === "log" ? Math.log10 : Number;
  const positions = groups.map((values) => values.map(place).filter(Number.isFinite)).filter((own) => own.length);
  const extents = positions.map((own) => [Math.min(...own), Math.max(...own)]);
  const [lows, highs] = [0, 1].map((end) => Float64Array.from(extents, (extent) => extent[end]).sort());
  const medians = [lows[lows.length >> 1], highs[(highs.length - 1) >> 1]];
  const usual = [...medians, place(anchor ?? NaN)].filter(Number.isFinite);
  const [low, high] = [Math.min(...usual), Math.max(...usual)];
  const margin = reach * (high - low) || Infinity;
  const tame = extents.filter(([from, to]) => low - margin <= from && to <= high + margin);
  const range = tame.reduce(([a, b], [from, to]) => [Math.min(a, from), Math.max(b, to)], [low, high]);
  return { count: extents.length - tame.length, range };
}

/** The range for plotly's axis, unless all values are to be in it. */
export function tameLayout(store, { count, range: [low, high] }) {
  return count && !store.showsOutliers ? { range: [low - (high - low) / 20, high + (high - low) / 20] } : {};
}

/** Says how many trials are cut off, and offers the other view. */
export function outlierNote(store, { count }) {
  if (!count) return null;
  const toggle = (text) => h("button.sj-link", { onclick: () => store.toggleOutliers() }, text);
  if (store.showsOutliers) return [" ", toggle("Leave out extreme values")];
  return [` Off the scale: ${countOf(count, "trial")}. `, toggle("Show all values")];
}
