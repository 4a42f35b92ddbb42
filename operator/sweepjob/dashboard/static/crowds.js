// Chooses the trials to draw where there are too many. plotly.js makes an element of each line and each dot.

export const THINNED = " The picture is thinned; filter to see more.";
const MOST_LINES = 2000;
const RARE = 100;
const LEADERS = 100;

/** At most `most` of the items, evenly spaced. */
export function thinned(items, most) {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, at) => at % stride === 0);
}

/** Those of the matching trials that get a line: an even share of each phase, and all that a user would miss. */
export function linedTrials({ matching, sign, best, selected }) {
  if (matching.length <= MOST_LINES) return matching;
  const share = (trials) => thinned(trials, Math.max(RARE, (MOST_LINES * trials.length) / matching.length));
  const shares = [...Map.groupBy(matching, (trial) => trial.phase).values()].flatMap(share);
  const contenders = matching.filter((trial) => trial.score != null && trial.tier === 0);
  const leaders = contenders.sort((a, b) => sign * (b.score - a.score)).slice(0, LEADERS);
  const kept = new Set([...shares, ...leaders, best, selected]);
  return matching.filter((trial) => kept.has(trial));
}
