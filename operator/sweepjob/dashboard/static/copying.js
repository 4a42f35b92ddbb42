// Buttons that copy what is needed to go on with a trial in a terminal.

import { h, patch } from "./dom.js";

export function copyButtons(store) {
  const [buttons, copied] = [h("div.sj-actions"), h("p.sj-copied", { "aria-live": "polite" })];
  const copy = async (text) => {
    let outcome = "Copied: ";
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      outcome = "The browser does not let this page copy. Select the text: ";
    }
    patch(copied, outcome, h("code", {}, text));
  };
  let shown;
  store.subscribe(["sweep", "selection"], () => {
    const trial = store.selected;
    if (trial?.name !== shown) patch(copied);
    shown = trial?.name;
    const button = ([label, text]) =>
      text != null && h("button.sj-button", { title: text, onclick: () => copy(text) }, label);
    patch(buttons, trial && Object.entries(textsOf(store.sweep, trial)).map(button));
  });
  return [h("h3", {}, "Copy"), buttons, copied];
}

/** Kubernetes' names need no quotes. The trial's name, unlike its index, fits no other sweep of the same name. */
function textsOf({ name, namespace }, trial) {
  const place = namespace ? `--namespace ${namespace}` : "--local";
  return {
    Arguments: trial.arguments,
    "Hydra overrides": trial.overrides,
    Folder: trial.outputs,
    "Download command": trial.outputs && `sweepjob download ${name} ${trial.name} ${place}`,
  };
}
