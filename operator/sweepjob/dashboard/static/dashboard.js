// The live dashboard: asks server.py for the sweeps, and for the one that the address names after its `#`.

import { App } from "./app.js";
import { picker } from "./dom.js";

const DELAYS = { running: 1000, finished: 10000, listing: 15000, patience: 15000 };
/** A large sweep is asked for less often, so that the page spends most of its time answering the user. */
const DELAY_PER_TRIAL = 2;

export function start(root) {
  let following;
  const open = () => {
    following?.abort();
    following = new AbortController();
    follow(root, location.hash.slice(1), following.signal);
  };
  addEventListener("hashchange", open);
  open();
}

async function follow(root, key, signal) {
  const sweeps = picker("Sweep", (chosen) => (location.hash = chosen));
  const app = new App(root, [sweeps.element]);
  signal.addEventListener("abort", () => app.close());
  sweeps.element.hidden = true;
  app.notify("Loading…");

  let listedAt = -Infinity;
  const refreshList = async () => {
    const listed = JSON.parse(await ask("sweeps", signal));
    if (!listed.length) throw new Error("there are no sweeps yet. The first will appear by itself");
    if (!key) return location.replace(`#${listed[0].key}`);
    const isShared = (name) => listed.filter((sweep) => sweep.name === name).length > 1;
    const label = ({ name, location }) => (isShared(name) ? `${name} in ${location}` : name);
    sweeps.show(
      listed.map((sweep) => [sweep.key, label(sweep)]),
      key,
    );
    sweeps.element.hidden = listed.every((sweep) => sweep.key === key);
    listedAt = performance.now();
  };

  let shown;
  let delay = DELAYS.running;
  const refreshSweep = async () => {
    const text = await ask(`sweeps/${encodeURIComponent(key)}${shown ? "?follow" : ""}`, signal);
    if (text === shown) return;
    const sweep = JSON.parse(text);
    app.show(sweep);
    document.title = `${sweep.name} · SweepJob`;
    shown = text;
    delay = DELAYS[sweep.finished ? "finished" : "running"] + DELAY_PER_TRIAL * sweep.trials.length;
  };

  while (!signal.aborted) {
    const slow = setTimeout(() => app.notify("Not up to date: the cluster is slow to answer."), DELAYS.patience);
    try {
      if (performance.now() - listedAt > DELAYS.listing) await refreshList();
      if (key) await refreshSweep();
      app.notify("");
    } catch (error) {
      app.notify(`${shown ? "Not up to date" : "Nothing to show"}: ${error.message}.`);
    }
    clearTimeout(slow);
    // A hidden tab gets no frames, and so asks for nothing.
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), delay));
  }
}

async function ask(path, signal) {
  const response = await fetch(path, { signal }).catch(() => {
    throw new Error("the command `sweepjob dashboard` does not answer");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}
