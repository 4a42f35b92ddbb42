// Where the time of the sweep's GPUs went.

import { h, meter, patch } from "./dom.js";
import { formatDuration, formatShare } from "./format.js";
import { panel } from "./panel.js";

/** The kind that gives each part its colour, its name and its meaning. */
const PARTS = {
  training: ["Succeeded", "Training", "In trials that ran to their end, or still may"],
  stopped: ["Stopped", "Stopped", "In trials that were stopped, failed, or were retried since"],
  starting: ["Starting", "Starting", "From a script's launch until it trains"],
  idle: ["Pending", "Idle", "No script ran: a pod was starting, or no trial was due"],
};

export function spentPanel({ store }) {
  const body = h("div.sj-compute");
  return panel({
    id: "spent",
    title: store.sweep.gpus ? "Where the GPU time went" : "Where the time went",
    body,
    topics: ["sweep"],
    obstacle: () => !store.sweep.compute.used && "No trial has run yet.",
    draw() {
      const { spent, gpus } = store.sweep;
      const total = Object.values(spent).reduce((sum, seconds) => sum + seconds);
      const parts = Object.entries(PARTS);
      const row = ([key, [kind, name, meaning]]) =>
        h(
          "div.sj-row",
          { "data-part": key },
          h("span", {}, h("span.sj-key", { "data-phase": kind }, name), h("small", {}, meaning)),
          h(
            "span",
            {},
            h("strong", {}, formatShare(spent[key] / total)),
            h("small", {}, formatDuration(spent[key] * (gpus || 1))),
          ),
        );
      patch(body, meter(parts.map(([key, [kind]]) => [kind, spent[key]])), parts.map(row));
    },
  });
}
