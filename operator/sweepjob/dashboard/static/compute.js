// The running time that early termination saved, and how that is estimated.

import { fill, h } from "./dom.js";
import { countOf, formatDuration, formatShare, formatValue } from "./format.js";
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
        h(
          "div.sj-meter",
          {},
          parts.map(([kind, share]) => h(`span.${kind}`, { style: `flex: ${share}` })),
        ),
      ];
      const total = used + saved;
      fill(
        body,
        row("Had every trial run to its end", total, ["sj-unstopped", 1]),
        row(`With the ${policy} policy`, used, ["sj-used", used / total], ["sj-saved", saved / total]),
        h("p", {}, `Stopping ${countOf(stopped, "trial")} saved about `, h("strong", {}, formatDuration(saved)), "."),
        h(
          "p.sj-method",
          {},
          `This estimate lets each of them run on, at its pace after start-up, to ${formatValue(fullLength)} intervals: `,
          "the median length of the trials that ran to their end. To compare other policies, run ",
          h("code", {}, `sweepjob replay ${name}`),
          ".",
        ),
      );
    },
  });
}
