// The state that all panels share: the sweep, the filters, the open trial and the theme.

import { parameterAxes, scoreAxis } from "./axes.js";

const SPREAD_FOR_LOG_SCALE = 30;

/** Listeners are told which topic changed: "sweep", "filter", "selection" or "theme". */
export class Store {
  hiddenPhases = new Set();
  query = "";
  /** Axis key to the position ranges that are brushed on it, and whether its missing values are. */
  brushes = new Map();
  selectedName = null;
  #chosenLogScale = null;
  #listeners = [];

  subscribe(topics, listener) {
    this.#listeners.push({ topics, listener });
  }

  publish(topic) {
    this.listed = this.sweep.trials.filter((trial) => this.#isListed(trial));
    const brushed = [...this.parameters, this.score].filter((axis) => this.brushes.has(axis.key));
    this.matching = this.listed.filter((trial) => brushed.every((axis) => this.#isBrushed(trial, axis)));
    for (const { topics, listener } of this.#listeners) if (topics.includes(topic)) listener();
  }

  setSweep(sweep) {
    this.sweep = sweep;
    this.sign = sweep.objective.goal === "maximize" ? 1 : -1;
    this.trials = new Map(sweep.trials.map((trial) => [trial.index, trial]));
    this.best = sweep.trials.find((trial) => trial.name === sweep.best);
    const scores = sweep.trials.map((trial) => trial.score).filter((score) => score != null);
    /** From the worst to the best. */
    this.scores = scores.sort((a, b) => this.sign * (a - b));
    this.merits = new Map(scores.map((score, rank) => [score, (rank + 1) / scores.length]));
    this.allowsLogScale = scores.length > 0 && scores.every((score) => score > 0);
    const spread = this.sign < 0 && scores[0] / scores.at(-1) > SPREAD_FOR_LOG_SCALE;
    const logScale = this.allowsLogScale && (this.#chosenLogScale ?? spread);
    const before = [...(this.parameters ?? []), this.score];
    this.parameters = parameterAxes(sweep);
    this.score = scoreAxis(sweep, logScale);
    // A brush is a range of positions, which mean something else on another scale.
    for (const [at, axis] of [...this.parameters, this.score].entries()) {
      if (axis.scale !== before[at]?.scale) this.brushes.delete(axis.key);
    }
    this.publish("sweep");
  }

  /** A score's rank between 0 and 1. Colours follow it, so that an outlier does not wash out the rest. */
  merit(trial) {
    return this.merits.get(trial.score);
  }

  /** The parameters, with the most important first where that is known. */
  get byImportance() {
    const shares = new Map(this.sweep.importance.shares.map(({ name, share }) => [name, share]));
    return this.parameters.toSorted((a, b) => (shares.get(b.key) ?? 0) - (shares.get(a.key) ?? 0));
  }

  get selected() {
    return this.sweep.trials.find((trial) => trial.name === this.selectedName);
  }

  get isFiltered() {
    return this.hiddenPhases.size > 0 || this.query !== "" || this.brushes.size > 0;
  }

  select(trial) {
    this.selectedName = trial?.name ?? null;
    this.publish("selection");
  }

  setLogScale(logScale) {
    this.#chosenLogScale = logScale;
    this.setSweep(this.sweep);
  }

  togglePhase(phase) {
    if (!this.hiddenPhases.delete(phase)) this.hiddenPhases.add(phase);
    this.publish("filter");
  }

  search(query) {
    this.query = query.trim().toLowerCase();
    this.publish("filter");
  }

  brush(key, brush) {
    if (brush) this.brushes.set(key, brush);
    else this.brushes.delete(key);
    this.publish("filter");
  }

  clearFilters() {
    this.hiddenPhases.clear();
    this.brushes.clear();
    this.search("");
  }

  #isListed(trial) {
    if (this.hiddenPhases.has(trial.phase)) return false;
    const texts = this.query && [trial.name, trial.reason, trial.message, ...trial.values];
    return (
      !texts ||
      texts.some((text) =>
        String(text ?? "")
          .toLowerCase()
          .includes(this.query),
      )
    );
  }

  #isBrushed(trial, axis) {
    const { ranges, missing } = this.brushes.get(axis.key);
    const position = axis.position(trial);
    return position == null ? missing : ranges.some(([low, high]) => low <= position && position <= high);
  }
}
