// What the table shows of a trial, which is also what a search finds.

import { formatDuration, formatScore, formatValue } from "./format.js";

/** `text` is a trial's cell, `order` what it sorts by, and `direction` how it sorts at first. */
export function fieldsOf(store) {
  const field = (key, name, order, format) => {
    const text = format ? (trial) => format(order(trial)) : order;
    return { key, name, order, text, direction: 1, isNumeric: Boolean(format) };
  };
  const parameter = (axis) => ({
    ...field(axis.key, axis.name, (trial) => axis.position(trial)),
    isNumeric: axis.scale !== "category",
    text: (trial) => formatValue(axis.read(trial)),
  });
  // The same order as `sweepjob trials` has: merits lie between 0 and 1, so they only count within a tier.
  const standing = (trial) => (trial === store.best ? 2 : store.merit(trial) - trial.tier);
  const byStanding = (trial) => (trial.score == null ? null : store.sign * standing(trial));
  const versions = new Set(store.sweep.trials.filter((trial) => trial.stints.length).map((trial) => trial.codeVersion));
  return [
    { ...field(":name", "Trial", (trial) => trial.index), text: (trial) => trial.name },
    field(":phase", "Phase", (trial) => trial.phase),
    { ...parameter(store.score), order: byStanding, direction: -store.sign, text: (trial) => formatScore(trial.score) },
    ...store.parameters.filter((axis) => axis.varies).map(parameter),
    field(":intervals", "Intervals", (trial) => trial.intervals, formatValue),
    field(":seconds", "Run time", (trial) => trial.seconds, formatDuration),
    ...(versions.size > 1 ? [field(":code", "Code", (trial) => trial.codeVersion)] : []),
    field(":reason", "Reason", (trial) => trial.reason),
  ];
}

/** Why a trial is in its phase. A policy's own words tell only of the best value, and so not of a NaN after it. */
export function explanation(sweep, { curve, intervals, reason, message }) {
  if (!curve?.gap || reason === "Diverged") return message;
  const since = `${sweep.objective.primaryMetric} has been NaN or infinite since interval ${intervals - curve.gap + 1}.`;
  return [since, message].filter(Boolean).join(" ");
}
