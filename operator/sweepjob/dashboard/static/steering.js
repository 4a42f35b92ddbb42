// The buttons that change a sweep or a trial. Only the dashboard has them.

import { h, patch } from "./dom.js";

const UNFINISHED = ["Pending", "Running", "Paused"];

export function sweepControls(context) {
  const { store } = context;
  const controls = h("div.sj-actions");
  store.subscribe(["sweep"], () => {
    const { name, finished, suspend, cancel } = store.sweep;
    const isOn = !finished && !cancel;
    const cancelling = {
      question: `Cancel ${name}?`,
      body: "Its running trials are cancelled, and it can never be continued. Its results stay.",
      answer: "Cancel the sweep",
    };
    patch(
      controls,
      isOn && button(context, suspend ? "Resume" : "Suspend", { action: suspend ? "resume" : "suspend" }),
      !cancel && h("button.sj-button", { "data-key": "raise", onclick: () => askForLimits(context) }, "Raise a limit…"),
      isOn && button(context, "Cancel…", { action: "cancel" }, cancelling),
    );
  });
  return controls;
}

export function trialControls(context, trial) {
  const stopping = {
    question: `Stop trial ${trial.index}?`,
    body: "Its training ends now. Its score so far counts, and the sweep goes on.",
    answer: "Stop the trial",
  };
  const retrying = {
    question: `Retry trial ${trial.index}?`,
    body: "It runs again from its start, and its score and curve so far are discarded. A sweep that has ended continues, a local one when it is next run.",
    answer: "Retry the trial",
  };
  if (context.store.sweep.cancel) return null;
  if (UNFINISHED.includes(trial.phase))
    return button(context, "Stop…", { action: "stop", trial: trial.name }, stopping);
  return button(context, "Retry…", { action: "retry", trial: trial.name }, retrying);
}

/** With a `prompt`, it asks first. */
function button(context, label, order, prompt) {
  const onclick = () => {
    const send = sender(context);
    if (prompt) return openDialog(context, { ...prompt, isFinal: true, act: () => send(order) });
    return send(order).catch(({ message }) => openDialog(context, { question: `${label} failed`, body: message }));
  };
  return h("button.sj-button", { "data-key": prompt ? label : "at once", onclick }, label);
}

/** Is bound to the sweep as it is now, and not to one that takes its name while a question is open. */
function sender({ store, steer }) {
  const { uid } = store.sweep;
  return (order) => steer({ ...order, uid });
}

function askForLimits(context) {
  const send = sender(context);
  const limits = Object.entries(context.store.sweep.limits).filter(([, value]) => typeof value !== "object");
  const fields = limits.map(([name, value]) => {
    const kind = typeof value === "number" ? { type: "number", min: value } : { type: "text" };
    return { name, value, input: h("input", { ...kind, value, required: "" }) };
  });
  const act = () => {
    const entered = fields.map(({ name, value, input }) => [name, value.constructor(input.value), value]);
    return send({ action: "raise", limits: Object.fromEntries(entered.filter(([, now, before]) => now !== before)) });
  };
  const body = [
    fields.length ? "Raising the limit that ended a sweep continues it." : "This sweep has no limits.",
    fields.map(({ name, input }) => h("label", {}, name, input)),
  ];
  openDialog(context, { question: "Raise a limit", body, answer: "Raise", act: fields.length ? act : null });
}

/** Stays open, and says why, if `act` fails. */
function openDialog({ root }, { question, body, answer, isFinal, act }) {
  const failure = h("p.sj-failure", { "aria-live": "assertive" });
  const back = h(
    "button.sj-button",
    { type: "button", autofocus: isFinal ? "" : null, onclick: () => dialog.close() },
    "Back",
  );
  const go = act && h(`button.sj-button.${isFinal ? "sj-final" : "sj-go"}`, {}, answer);
  const onsubmit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    try {
      await act();
      dialog.close();
    } catch ({ message }) {
      patch(failure, message);
      go.disabled = false;
    }
  };
  const form = h(
    "form",
    { onsubmit },
    h("h2", {}, question),
    h("div", {}, body),
    failure,
    h("div.sj-actions", {}, back, go),
  );
  const dialog = h("dialog", { "aria-label": question, onclose: () => dialog.remove() }, form);
  root.append(dialog);
  dialog.showModal();
}
