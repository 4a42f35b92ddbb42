// The state that all panels share: the sweep, the user's choices and the theme.

import { parameterAxes, scoreAxis } from "./axes.js";
import { fieldsOf } from "./fields.js";
import { shortenAll } from "./labels.js";
import { findOutliers } from "./outliers.js";

/** A loss starts on a log scale if its worst score is this many times its best. */
export const SPREAD_FOR_LOG_SCALE = 30;
/** Good trials' scores lie close together, so an ordinary bad one is many times their span away. */
const SCORE_REACH = 100;
const NO_FILTERS = { phases: [], query: "", brushes: new Map() };

/** Listeners are told which topic changed: "sweep", "filter", "selection" or "theme". */
export class Store {
  /** With no `phases`, all are shown. `brushes` maps an axis's key to the ranges of it that `Axis.includes` takes. */
  filters = NO_FILTERS;
  trials = new Map();
  selectedIndex = null;
  /** The indices of the trials to show side by side. */
  comparedIndices = [];
  /** Null until the user has chosen. */
  logScale = null;
  showsOutliers = false;
  /** Takes the place of `sweep` on the page that compares sweeps. */
  comparison = null;
  #listeners = [];
  #searchTexts = new WeakMap();

  subscribe(topics, listener) {
    this.#listeners.push({ topics, listener });
  }

  publish(topic) {
    for (const { topics, listener } of this.#listeners) if (topics.includes(topic)) listener();
  }

  setSweep(sweep) {
    this.sweep = sweep;
    this.sign = sweep.objective.goal === "maximize" ? 1 : -1;
    this.trials = new Map(sweep.trials.map((trial) => [trial.index, trial]));
    this.best = sweep.trials.find((trial) => trial.name === sweep.best);
    this.parameters = parameterAxes(sweep);
    this.#scaleScores();
    this.fields = fieldsOf(this);
    this.#match();
    this.publish("sweep");
  }

  /** A score's rank between 0 and 1. Colours follow it, so that an outlier does not wash out the rest. */
  merit(trial) {
    return this.merits.get(trial.score);
  }

  get axes() {
    return [...this.parameters, this.score];
  }

  /** Each axis's key, and its name in at most so many letters. */
  labels(length) {
    const labels = shortenAll(
      this.axes.map((axis) => axis.name),
      length,
    );
    return new Map(this.axes.map((axis) => [axis.key, labels.get(axis.name)]));
  }

  /** The parameters, with the most important first where that is known. */
  get byImportance() {
    const shares = new Map(this.sweep.importance.shares.map(({ name, share }) => [name, share]));
    return this.parameters.toSorted((a, b) => (shares.get(b.key) ?? 0) - (shares.get(a.key) ?? 0));
  }

  get selected() {
    return this.trials.get(this.selectedIndex);
  }

  get compared() {
    return this.comparedIndices.map((index) => this.trials.get(index)).filter(Boolean);
  }

  get isFiltered() {
    const { phases, query, brushes } = this.filters;
    return phases.length > 0 || query !== "" || brushes.size > 0;
  }

  select(trial) {
    this.selectedIndex = trial?.index ?? null;
    this.publish("selection");
  }

  compare(indices) {
    this.comparedIndices = indices;
    this.publish("selection");
  }

  setLogScale(logScale) {
    this.logScale = logScale;
    this.setSweep(this.sweep);
  }

  toggleOutliers() {
    this.showsOutliers = !this.showsOutliers;
    this.setSweep(this.sweep);
  }

  filter(changes) {
    this.filters = { ...this.filters, ...changes };
    this.#match();
    this.publish("filter");
  }

  /** No ranges take the axis's filter away. Listeners hear only of a final brush: the page must not move under a drag. */
  brush(key, ranges, isFinal = true) {
    const brushes = new Map(this.filters.brushes).set(key, ranges);
    if (!ranges.length) brushes.delete(key);
    this.filters = { ...this.filters, brushes };
    this.#match();
    if (isFinal) this.publish("filter");
  }

  clearFilters() {
    this.filter(NO_FILTERS);
  }

  #scaleScores() {
    const scores = this.sweep.trials.map((trial) => trial.score).filter((score) => score != null);
    /** From the worst to the best. */
    this.scores = scores.sort((a, b) => this.sign * (a - b));
    this.merits = new Map(scores.map((score, rank) => [score, (rank + 1) / scores.length]));
    this.allowsLogScale = scores.length > 0 && scores.every((score) => score > 0);
    const isSpread = this.sign < 0 && scores[0] / scores.at(-1) > SPREAD_FOR_LOG_SCALE;
    const scale = this.allowsLogScale && (this.logScale ?? isSpread) ? "log" : "linear";
    const groups = scores.map((score) => [score]);
    this.outliers = findOutliers(groups, { scale, anchor: scores.at(-1), reach: SCORE_REACH });
    this.score = scoreAxis(this.sweep, scale);
    if (this.outliers.count && !this.showsOutliers) [this.score.low, this.score.high] = this.outliers.range;
  }

  #match() {
    const { phases, brushes } = this.filters;
    const query = this.filters.query.trim().toLowerCase();
    const isInPhase = (trial) => !phases.length || phases.includes(trial.phase);
    /** The trials that pass all filters but the brushes. */
    this.listed = this.sweep.trials.filter(
      (trial) => isInPhase(trial) && (!query || this.#text(trial).includes(query)),
    );
    const brushed = this.axes.filter((axis) => brushes.has(axis.key));
    this.matching = this.listed.filter((trial) => brushed.every((axis) => axis.includes(trial, brushes.get(axis.key))));
  }

  /** All that the table shows of a trial, and the exact values and the message that its details show. */
  #text(trial) {
    if (!this.#searchTexts.has(trial)) {
      const texts = [...this.fields.map((field) => field.text(trial)), ...trial.values, trial.score, trial.message];
      this.#searchTexts.set(trial, texts.join("\n").toLowerCase());
    }
    return this.#searchTexts.get(trial);
  }
}
