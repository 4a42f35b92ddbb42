// The top of the page: the sweep's name, its state and four figures.

import { savedShare, whyNothingSaved } from "./compute.js";
import { fill, h, phaseBadge } from "./dom.js";
import { countOf, formatDuration, formatScore } from "./format.js";
import { PHASES } from "./theme.js";

export function summary({ store }, tools) {
  const heading = h("div.sj-heading");
  const tiles = h("div.sj-tiles");
  store.subscribe(["sweep"], () => {
    const { name, namespace, phase, objective, algorithm, policy, message, warnings } = store.sweep;
    const setup = [
      namespace && `namespace ${namespace}`,
      `${objective.goal} ${objective.primaryMetric}`,
      `${algorithm} sampling`,
      policy && `${policy} policy`,
      message,
    ];
    fill(
      heading,
      h("div", {}, h("h1", {}, name), phaseBadge(phase)),
      h("p", {}, setup.filter(Boolean).join("  ·  ")),
      (warnings ?? []).map((text) => h("p.sj-message", {}, text)),
    );
    fill(tiles, bestTile(store), trialsTile(store), timeTile(store), savedTile(store));
  });
  return [h("header.sj-top", {}, heading, h("div.sj-controls", {}, tools)), tiles];
}

function tile(id, label, figure, detail) {
  return h("div.sj-tile", { "data-tile": id }, h("h2", {}, label), h("strong", {}, figure), h("div", {}, detail));
}

function bestTile(store) {
  const { best, score } = store;
  const link = best && h("button.sj-link", { onclick: () => store.select(best) }, best.name);
  const detail = link ? [link, best.reason === "Diverged" && ", which then diverged"] : "No score yet";
  return tile("best", `Best ${score.name}`, formatScore(best?.score), detail);
}

function trialsTile({ sweep }) {
  const [finished, planned] = (sweep.progress ?? `0/${sweep.planned ?? 0}`).split("/").map(Number);
  const parts = PHASES.map((phase) => [phase, sweep.trials.filter((trial) => trial.phase === phase).length]);
  const meter = h(
    "div.sj-meter",
    {},
    parts.map(([phase, count]) => count > 0 && h("span", { "data-phase": phase, style: `flex: ${count}` })),
    planned > sweep.trials.length && h("span", { style: `flex: ${planned - sweep.trials.length}` }),
  );
  const figure = [finished.toLocaleString("en"), planned > 0 && h("small", {}, ` of ${planned.toLocaleString("en")}`)];
  return tile("trials", "Finished trials", figure, meter);
}

function timeTile({ sweep }) {
  return tile("time", "Elapsed", formatDuration(sweep.elapsed), `${formatDuration(sweep.compute.used)} of compute`);
}

function savedTile({ sweep }) {
  const { compute } = sweep;
  const reason = whyNothingSaved(sweep);
  const detail = reason ?? `About ${formatDuration(compute.saved)}, by stopping ${countOf(compute.stopped, "trial")}`;
  return tile("saved", "Compute saved", reason ? "–" : savedShare(compute), detail);
}
