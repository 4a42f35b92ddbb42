// Keeps the user's choices after the `#` of the address, so that a reload or a link shows the same.

import { isRange } from "./axes.js";

const BRUSH = "in.";
/** Browsers refuse to change the address as often as a dragged brush changes. */
const WRITE_DELAY = 250;

export function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

/** `own` is the rest of the address, such as the sweep. */
export function keepInAddress(store, own, signal) {
  Object.assign(store, readChoices(readAddress()));
  const restore = () => {
    Object.assign(store, readChoices(readAddress()));
    store.setSweep(store.sweep);
  };
  addEventListener("hashchange", restore, { signal });

  let writing;
  store.subscribe(["sweep", "filter", "selection"], () => {
    const address = `${new URLSearchParams([...own, ...writeChoices(store)])}`;
    clearTimeout(writing);
    if (address === `${readAddress()}`) return;
    writing = setTimeout(() => signal.aborted || history.replaceState(null, "", `#${address}`), WRITE_DELAY);
  });
}

function writeChoices({ filters, selectedIndex, comparedIndices, logScale }) {
  const pairs = [
    ...filters.phases.map((phase) => ["phase", phase]),
    ["search", filters.query || null],
    ...[...filters.brushes].map(([key, ranges]) => [BRUSH + key, JSON.stringify(ranges)]),
    ["log", logScale],
    ["trial", selectedIndex],
    ...comparedIndices.map((index) => ["compare", index]),
  ];
  return pairs.filter(([, value]) => value != null);
}

function readChoices(address) {
  const brushes = [...address]
    .filter(([name]) => name.startsWith(BRUSH))
    .map(([name, text]) => [name.slice(BRUSH.length), readRanges(text)])
    .filter(([, ranges]) => ranges.length);
  return {
    filters: { phases: address.getAll("phase"), query: address.get("search") ?? "", brushes: new Map(brushes) },
    logScale: address.has("log") ? address.get("log") === "true" : null,
    selectedIndex: address.has("trial") ? Number(address.get("trial")) : null,
    comparedIndices: address.getAll("compare").map(Number),
  };
}

/** An address may have been cut off or edited. */
function readRanges(text) {
  try {
    return JSON.parse(text).filter(isRange);
  } catch {
    return [];
  }
}
