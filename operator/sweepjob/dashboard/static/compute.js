// The running time that early termination saved, and how that is estimated.

import { h, meter, patch } from "./dom.js";
import { countOf, formatDuration, formatShare } from "./format.js";
import { panel } from "./panel.js";

export function savedShare({ used, saved }) {
  return formatShare(saved / (used + saved));
}

/** Why there is no saving to show, if there is none. */
export function whyNothingSaved({ policy, compute }) {
  if (!policy) return "No early termination policy is set.";
  if (!compute.stopped) return `The ${policy} policy has stopped no trial.`;
  if (compute.saved == null) return "Unknown until a trial has run to its end.";
  return compute.saved ? null : "The stopped trials were all but done.";
}

export function computePanel({ store }) {
  const body = h("div.sj-compute");
  return panel({
    id: "compute",
    title: "Compute saved",
    body,
    topics: ["sweep"],
    obstacle: () => whyNothingSaved(store.sweep),
    draw() {
      const { name, policy, compute } = store.sweep;
      const { used, saved, stopped, fullLength } = compute;
      const row = (label, seconds, ...parts) => [
        h("div.sj-row", {}, h("span", {}, label), h("strong", {}, formatDuration(seconds))),
        meter(parts),
      ];
      const total = used + saved;
      patch(
        body,
        row("Had every trial run to its end", total, ["Pending", total]),
        row(`With the ${policy} policy`, used, ["Succeeded", used], ["Saved", saved]),
        h("p", {}, `Stopping ${countOf(stopped, "trial")} saved about `, h("strong", {}, formatDuration(saved)), "."),
        h(
          "p.sj-method",
          {},
          `This estimate lets a stopped trial run on, at its pace after start-up, to ${countOf(fullLength, "interval")}: `,
          "the median length of the trials that ran to their end. To compare other policies, run ",
          h("code", {}, `sweepjob replay ${name}`),
          ".",
        ),
      );
    },
  });
}
