// The top of the page: the sweep's name, its state and four figures.

import { savedShare, whyNothingSaved } from "./compute.js";
import { h, meter, patch, phaseBadge } from "./dom.js";
import { countOf, formatDuration, formatScore, formatValue } from "./format.js";
import { wholeSweepMark } from "./panel.js";
import { PHASES } from "./theme.js";

export function summary({ store }, tools) {
  const heading = h("div.sj-heading");
  const tiles = h("div.sj-tiles");
  store.subscribe(["sweep"], () => {
    const { name, namespace, phase, objective, algorithm, policy, message, warnings, edges } = store.sweep;
    const setup = [
      namespace && `namespace ${namespace}`,
      `${objective.goal} ${objective.primaryMetric}`,
      `${algorithm} sampling`,
      policy && `${policy} policy`,
      message,
    ];
    patch(
      heading,
      h("div", {}, h("h1", {}, name), phaseBadge(phase)),
      h("p", {}, setup.filter(Boolean).join("  ·  ")),
      [...warnings, ...edges.map(edgeAdvice)].map((text) => h("p.sj-message", {}, text)),
    );
    patch(tiles, bestTile(store), trialsTile(store), timeTile(store), savedTile(store));
  });
  return [h("header.sj-top", {}, heading, tools), tiles];
}

function edgeAdvice({ name, side, bound, near, leaders }) {
  const finding = `${near} of the best ${leaders} trials have ${name} at the ${side} edge of its range, ${formatValue(bound)}.`;
  return `${finding} Better values may lie beyond it.`;
}

function tile(id, label, figure, detail) {
  return h(
    "div.sj-tile",
    { "data-tile": id },
    h("header", {}, h("h2", { title: label }, label), wholeSweepMark()),
    h("strong", {}, figure),
    h("div", {}, detail),
  );
}

function bestTile(store) {
  const { best, score } = store;
  const link = best && h("button.sj-link", { title: best.name, onclick: () => store.select(best) }, best.name);
  const detail = link ? [link, best.reason === "Diverged" && ", which then diverged"] : "No score yet";
  return tile("best", `Best ${score.name}`, formatScore(best?.score), detail);
}

function trialsTile({ sweep }) {
  const [finished, planned] = (sweep.progress ?? `0/${sweep.limits.maxTotalTrials ?? 0}`).split("/").map(Number);
  const parts = PHASES.map((phase) => [phase, sweep.trials.filter((trial) => trial.phase === phase).length]);
  const figure = [finished.toLocaleString("en"), planned > 0 && h("small", {}, ` of ${planned.toLocaleString("en")}`)];
  return tile("trials", "Finished trials", figure, meter([...parts, [null, planned - sweep.trials.length]]));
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
