// The quantities that trials can be plotted, sorted and brushed by, and where a value lies on each.

import { formatValue, shorten } from "./format.js";
import { thinned } from "./series.js";

export const SCORE = ":score";
const MAX_TICKS = 12;

export class Axis {
  /** `levels` are the values that the search space lists; `read` gives a trial's value, or null. */
  constructor({ key, name, scale, levels = [] }, read, trials) {
    Object.assign(this, { key, name, scale, levels, read });
    this.ordinals = new Map(levels.map((level, ordinal) => [level, ordinal]));
    const values = trials.map(read).filter((value) => value != null);
    this.varies = levels.length !== 1;
    this.missing = trials.length - values.length;
    this.whole = values.every(Number.isInteger);
    const positions = [...values, ...levels].map((value) => this.place(value));
    this.low = positions.reduce((low, position) => Math.min(low, position), positions[0] ?? 0);
    this.high = positions.reduce((high, position) => Math.max(high, position), this.low);
    this.first = values[0] ?? levels[0];
  }

  /** Positions are evenly spaced on screen: an ordinal for a category, an exponent on a log scale. */
  place(value) {
    if (this.scale === "category") return this.ordinals.get(value);
    return this.scale === "log" ? Math.log10(value) : value;
  }

  position(trial) {
    const value = this.read(trial);
    return value == null ? null : this.place(value);
  }

  /** The values to label, as `{ value, label }`. */
  ticks() {
    const values = this.#tickValues();
    const isTiny = this.scale === "log" && values.every((value) => value <= 1) && values[0] < 1e-4;
    const format = (value, digits) =>
      isTiny ? Number(value.toPrecision(digits)).toExponential() : formatValue(value, digits);
    const labelled = (digits) => values.map((value) => shorten(format(value, digits), 16));
    const digits = [4, 6, 9].find((each) => new Set(labelled(each)).size === values.length) ?? 12;
    return labelled(digits).map((label, at) => ({ value: values[at], label }));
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

export function scoreAxis(sweep, logScale) {
  const description = { key: SCORE, name: sweep.objective.primaryMetric, scale: logScale ? "log" : "linear" };
  return new Axis(description, (trial) => trial.score, sweep.trials);
}

function roundNumbers(low, high, whole) {
  const rough = Math.max(high / 9 - low / 9, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(MAX_TICKS, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(14)));
}
