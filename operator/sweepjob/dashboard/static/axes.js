// The quantities that trials can be plotted, sorted and brushed by, and where a value lies on each.

import { thinned } from "./crowds.js";
import { formatValue } from "./format.js";
import { shortenAll } from "./labels.js";

export const SCORE = ":score";
/** A brush's range is `[from, to]` in values, where null is an open end, or else this, for trials with no value. */
export const MISSING = "n/a";
const MAX_TICKS = 12;
const MOST_STEPS = 24;

export function isRange(range) {
  return range === MISSING || (Array.isArray(range) && range.length === 2);
}

export class Axis {
  /** `levels` are the values that the search space lists; `read` gives a trial's value, or null. */
  constructor({ key, name, scale, levels = [] }, read, trials) {
    Object.assign(this, { key, name, scale, levels, read });
    this.ordinals = new Map(levels.map((level, ordinal) => [level, ordinal]));
    const values = trials.map(read).filter((value) => value != null);
    this.missing = trials.length - values.length;
    this.varies = levels.length !== 1;
    this.whole = values.every(Number.isInteger);
    const positions = [...values, ...levels].map((value) => this.place(value));
    this.low = positions.reduce((low, position) => Math.min(low, position), positions[0] ?? 0);
    this.high = positions.reduce((high, position) => Math.max(high, position), this.low);
    this.first = values[0] ?? levels[0];
  }

  /** Positions are evenly spaced on screen: an ordinal for a category, an exponent on a log scale. */
  place(value) {
    if (this.scale === "category") return this.ordinals.get(value);
    return this.scale === "log" ? Math.log10(Math.max(0, value)) : value;
  }

  position(trial) {
    const value = this.read(trial);
    return value == null ? null : this.place(value);
  }

  /** The least distance between two values, on an axis that has only a few. Otherwise 0. */
  get gap() {
    if (this.key === SCORE) return 0;
    if (!this.levels.length) return this.whole && this.scale === "linear" && this.high - this.low <= MOST_STEPS ? 1 : 0;
    const positions = this.levels.map((level) => this.place(level));
    const gaps = positions.slice(1).map((position, at) => position - positions[at]);
    return gaps.length ? Math.min(...gaps) : 1;
  }

  /** The positions at which a range begins and ends. */
  span([from, to]) {
    return [from == null ? -Infinity : this.place(from), to == null ? Infinity : this.place(to)];
  }

  /** The range between two positions, in values that read well. Null if it takes in none of the axis's levels. */
  rangeBetween(low, high) {
    if (!this.levels.length) return [low, high].map((end) => (Number.isFinite(end) ? this.#valueNear(end) : null));
    const inside = this.levels.filter((level) => low <= this.place(level) && this.place(level) <= high);
    return inside.length ? [inside[0], inside.at(-1)] : null;
  }

  ordered(range) {
    const [low, high] = this.span(range);
    return low > high ? range.toReversed() : range;
  }

  includes(trial, ranges) {
    const position = this.position(trial);
    if (position == null) return ranges.includes(MISSING);
    const spans = ranges.filter((range) => range !== MISSING).map((range) => this.span(range));
    return spans.some(([low, high]) => low <= position && position <= high);
  }

  describe(range) {
    if (range === MISSING) return range;
    const [from, to] = range.map((value) => value != null && formatValue(value, 12));
    if (from && to) return from === to ? from : `${from} to ${to}`;
    return from ? `from ${from}` : to ? `up to ${to}` : "any value";
  }

  /** The values to label, as `{ value, label }`. */
  ticks() {
    const values = this.#tickValues();
    const isTiny = this.scale === "log" && values.every((value) => value <= 1) && values[0] < 1e-4;
    const format = (value, digits) =>
      isTiny ? Number(value.toPrecision(digits)).toExponential() : formatValue(value, digits);
    const texts = (digits) => values.map((value) => format(value, digits));
    const digits = [4, 6, 9].find((each) => new Set(texts(each)).size === values.length) ?? 12;
    const labels = shortenAll(texts(digits), 16);
    return values.map((value) => ({ value, label: labels.get(format(value, digits)) }));
  }

  /** The value with the fewest digits that lies within a pixel or so of the position. */
  #valueNear(position) {
    const exact = this.scale === "log" ? 10 ** position : position;
    const rounded = Array.from({ length: 15 }, (_, at) => Number(exact.toPrecision(at + 1)));
    return rounded.find((value) => Math.abs(this.place(value) - position) <= (this.high - this.low) / 400) ?? exact;
  }

  #tickValues() {
    if (this.low === this.high) return this.first == null ? [] : [this.first];
    if (this.scale === "category" || (this.levels.length && this.levels.length <= MAX_TICKS)) {
      return thinned(this.levels, 2 * MAX_TICKS);
    }
    if (this.scale === "linear") return roundNumbers(this.low, this.high, this.whole);
    if (this.high - this.low < 1) return roundNumbers(10 ** this.low, 10 ** this.high, this.whole);
    const mantissas = this.high - this.low < 2.5 ? [1, 2, 5] : [1];
    const values = [];
    for (let exponent = Math.floor(this.low); exponent <= this.high; exponent++) {
      values.push(...mantissas.map((mantissa) => Number(`${mantissa}e${exponent}`)));
    }
    const inside = (value) => this.place(value) >= this.low - 1e-9 && this.place(value) <= this.high + 1e-9;
    return thinned(values.filter(inside), 8);
  }
}

export function parameterAxes(sweep) {
  return sweep.parameters.map(
    (parameter, column) =>
      new Axis({ ...parameter, key: parameter.name }, (trial) => trial.values[column], sweep.trials),
  );
}

export function scoreAxis(sweep, scale) {
  return new Axis({ key: SCORE, name: sweep.objective.primaryMetric, scale }, (trial) => trial.score, sweep.trials);
}

function roundNumbers(low, high, whole) {
  const rough = Math.max(high / 9 - low / 9, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(MAX_TICKS, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(14)));
}
