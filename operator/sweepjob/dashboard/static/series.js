// A trial's metrics as points and lines.

export const INTERVAL = ":interval";

/** The names of all metrics that these trials reported, the primary one first. */
export function metricNames(sweep, trials) {
  const others = new Set(trials.flatMap((trial) => trial.metrics ?? []).map((metric) => metric.name));
  return [sweep.objective.primaryMetric, ...[...others].sort()];
}

/** The measures of progress that this metric can be drawn against, such as `epoch`. The sweep's own comes first. */
export function measuresOf(sweep, name) {
  const { primaryMetric, progressMetric } = sweep.objective;
  const trials = sweep.trials.filter((trial) => trial.intervals > 1);
  // Progress is recorded for the primary metric's reports, so another metric must keep pace with those.
  const keepsPace = (trial) => !(Math.abs(metricOf(trial, name)?.count - trial.intervals) > 1);
  if (name !== primaryMetric && !trials.every(keepsPace)) return [INTERVAL];
  const own = progressMetric ?? trials.find((trial) => trial.verdict?.progressMetric)?.verdict.progressMetric;
  const measures = [own, INTERVAL, "epoch", "step"].filter(
    (measure) => measure === INTERVAL || trials.some((trial) => trackOf(trial, measure)),
  );
  return [...new Set(measures)];
}

/** `[progress, value]` pairs. A null value was NaN or infinite. Empty if the trial lacks the metric or the measure. */
export function seriesOf(sweep, trial, name, measure = INTERVAL) {
  const series = name === sweep.objective.primaryMetric ? primarySeries(trial) : otherSeries(metricOf(trial, name));
  if (measure === INTERVAL) return series;
  const track = trackOf(trial, measure);
  return track ? series.map(([interval, value]) => [progressAt(track, interval), value]) : [];
}

export function metricOf(trial, name) {
  return trial.metrics?.find((metric) => metric.name === name);
}

function trackOf(trial, measure) {
  return trial.curve?.tracks?.find((track) => track.name === measure && track.intervals.length);
}

function primarySeries({ curve: { values = [], checkpoints = [] } = {} }) {
  return [...values.map((value, at) => [at + 1, value]), ...checkpoints];
}

function otherSeries(metric) {
  if (!metric) return [];
  const points = metric.values.map((value, at) => [(at + 1) * metric.stride, value]);
  return points.at(-1)?.[0] === metric.count ? points : [...points, [metric.count, metric.last ?? null]];
}

/** A track is thinned. Between its marks progress is even, and beyond them level, as the policies take it. */
function progressAt({ intervals, progress }, interval) {
  const after = intervals.findIndex((mark) => mark >= interval);
  if (after <= 0) return progress.at(after);
  const share = (interval - intervals[after - 1]) / (intervals[after] - intervals[after - 1]);
  return progress[after - 1] + share * (progress[after] - progress[after - 1]);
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
