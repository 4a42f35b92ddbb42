// Moves apart the dots of trials that share their values, so that each can be seen and clicked.

/** The part of the way to the next value that a value's dots may take up. */
const ROOM = 0.8;
const GOLDEN_RATIO = 0.618034;

/** Each trial's position on each of the axes, and the most dots that stand in one row of a grid. */
export function spread(trials, axes) {
  const places = new Map(trials.map((trial) => [trial, axes.map((axis) => axis.position(trial))]));
  const gaps = axes.map((axis) => axis.gap);
  const stepped = [...axes.keys()].filter((at) => gaps[at]);
  const free = gaps.findLastIndex((gap) => !gap);
  let longestRow = 1;
  for (const crowd of Map.groupBy(places.values(), (place) => stepped.map((at) => place[at]).join()).values()) {
    if (stepped.length === 1) {
      // Dots that are neighbours along the other axis get places that are far apart.
      crowd.sort((a, b) => a[free] - b[free]);
      crowd.forEach((place, number) => shift(place, stepped[0], (0.5 + number * GOLDEN_RATIO) % 1));
    } else if (stepped.length > 1) {
      const row = Math.ceil(crowd.length ** (1 / stepped.length));
      const column = (number, direction) => Math.floor(number / row ** direction) % row;
      crowd.forEach((place, number) =>
        stepped.forEach((at, direction) => shift(place, at, (column(number, direction) + 0.5) / row)),
      );
      longestRow = Math.max(longestRow, row);
    }
  }
  return { places, longestRow };

  function shift(place, at, share) {
    place[at] += ROOM * gaps[at] * (share - 0.5);
  }
}
