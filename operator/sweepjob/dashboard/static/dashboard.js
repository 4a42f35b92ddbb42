// The live dashboard: follows the sweep that the address names, or compares them if it names several.

import { readAddress } from "./address.js";
import { ComparisonPage } from "./comparison-page.js";
import { LiveSweep, askForJson } from "./live.js";
import { Navigation, addressOf } from "./navigation.js";
import { SweepPage } from "./sweep-page.js";

const DELAYS = { running: 1000, finished: 10000, comparison: 10000, listing: 15000, patience: 15000 };
/** A large sweep is asked for less often, so that the page spends most of its time answering the user. */
const DELAY_PER_TRIAL = 1;

export function start(root, { readOnly }) {
  let [shown, visit] = [];
  const open = () => {
    const keys = readAddress().getAll("sweep");
    if (addressOf(keys) === shown) return;
    shown = addressOf(keys);
    visit?.abort();
    visit = new AbortController();
    const navigation = new Navigation(keys, visit.signal);
    const options = { keys, readOnly, tools: navigation.elements, signal: visit.signal };
    keepUpToDate((keys.length > 1 ? comparisonSource : sweepSource)(root, options), navigation, visit.signal);
  };
  addEventListener("hashchange", open);
  open();
}

/** A source's `refresh` brings its `page` up to date, and its `rest` ends when that is due again. */
function sweepSource(root, { keys: [key], readOnly, tools, signal }) {
  const live = new LiveSweep(key, signal);
  let [delay, wake] = [DELAYS.running];
  const steer = async (order) => {
    await live.steer(order);
    delay = DELAYS.running;
    wake?.();
  };
  const readLog = live.readLog.bind(live);
  const page = new SweepPage(root, { tools, address: [["sweep", key]], readLog, steer: readOnly ? null : steer });
  const refresh = async () => {
    const sweep = await live.update();
    if (!sweep) return;
    page.show(sweep);
    document.title = `${sweep.name} · SweepJob`;
    delay = DELAYS[sweep.finished ? "finished" : "running"] + DELAY_PER_TRIAL * sweep.trials.length;
  };
  return { page, refresh, rest: () => new Promise((resolve) => setTimeout((wake = resolve), delay)) };
}

function comparisonSource(root, { keys, tools, signal }) {
  const page = new ComparisonPage(root, tools);
  document.title = "Comparison · SweepJob";
  const refresh = async () => page.show(await askForJson(`comparison?${addressOf(keys)}`, { signal }));
  return { page, refresh, rest: () => new Promise((resolve) => setTimeout(resolve, DELAYS.comparison)) };
}

async function keepUpToDate({ page, refresh, rest }, navigation, signal) {
  signal.addEventListener("abort", () => page.close());
  page.notify("Loading…");
  let [listedAt, hasShown] = [-Infinity, false];
  while (!signal.aborted) {
    const slow = setTimeout(() => page.notify("Not up to date: the cluster is slow to answer."), DELAYS.patience);
    try {
      if (!hasShown || performance.now() - listedAt > DELAYS.listing) {
        if (!(await navigation.refresh())) return;
        listedAt = performance.now();
      }
      await refresh();
      hasShown = true;
      page.notify("");
    } catch (error) {
      const cause = error.message.replace(/^./, (letter) => letter.toUpperCase());
      page.notify(`${cause}.${hasShown ? " What you see is not up to date." : ""}`);
    } finally {
      clearTimeout(slow);
    }
    await rest();
    // A hidden tab gets no frames, and so asks for nothing.
    await new Promise(requestAnimationFrame);
  }
}
