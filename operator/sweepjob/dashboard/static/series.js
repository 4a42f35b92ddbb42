// A trial's metrics as points and lines.

/** The names of all metrics that these trials reported, the primary one first. */
export function metricNames(sweep, trials) {
  const others = new Set(trials.flatMap((trial) => trial.metrics ?? []).map((metric) => metric.name));
  return [sweep.objective.primaryMetric, ...[...others].sort()];
}

/** `[interval, value]` pairs. A null value was NaN or infinite. */
export function seriesOf(sweep, trial, name) {
  if (name === sweep.objective.primaryMetric) {
    const { values = [], checkpoints = [] } = trial.curve ?? {};
    return [...values.map((value, at) => [at + 1, value]), ...checkpoints];
  }
  const metric = trial.metrics?.find((each) => each.name === name);
  if (!metric) return [];
  const points = metric.values.map((value, at) => [(at + 1) * metric.stride, value]);
  return points.at(-1)?.[0] === metric.count ? points : [...points, [metric.count, metric.last ?? null]];
}

/** The last finite point, which is where the line ends. */
export function endOf(series) {
  return series.findLast(([, value]) => value != null);
}

/** Many trials' lines as one trace, which draws far faster than a trace each. Keeps about `most` points a line. */
export function lineTrace(trials, seriesFor, { metric, most = Infinity, ...look }) {
  const [x, y, customdata] = [[], [], []];
  for (const trial of trials) {
    const series = seriesFor(trial);
    const stride = Math.max(1, Math.ceil(series.length / most));
    const end = endOf(series);
    const kept = series.filter((point, at) => at % stride === 0 || point === end);
    for (const [interval, value] of [...kept, [null, null]]) {
      x.push(interval);
      y.push(value);
      customdata.push(trial.index);
    }
  }
  return { type: "scatter", mode: "lines", x, y, customdata, meta: metric, hoverinfo: "none", ...look };
}

/** At most `most` of the items, evenly spaced. */
export function thinned(items, most) {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, at) => at % stride === 0);
}
