// Filters by a range of values with no dragging, for the keyboard and for small screens.

import { MISSING } from "./axes.js";
import { h, picker } from "./dom.js";
import { formatValue } from "./format.js";
import { shortenAll } from "./labels.js";

/** Gives the form, and the button that opens it. */
export function rangeForm(store) {
  const bounds = h("span.sj-bounds");
  let readRange;
  const choose = (key) => {
    const axis = store.axes.find((each) => each.key === key);
    const [from, to] = ["From", "To"].map((label) => (axis.levels.length ? levelBound : numberBound)(axis, label));
    const missing = h("input", { type: "checkbox" });
    bounds.replaceChildren(from.element, to.element, axis.missing ? h("label.sj-picker", {}, missing, "Only n/a") : "");
    readRange = () => (missing.checked ? MISSING : axis.ordered([from.read(), to.read()]));
  };
  const axes = picker("Filter by", choose);

  const setOpen = (isOpen) => {
    element.hidden = !isOpen;
    opener.setAttribute("aria-expanded", isOpen);
    if (isOpen) {
      axes.show([...store.labels(32)], store.score.key);
      choose(store.score.key);
    }
    (isOpen ? axes.select : opener).focus({ preventScroll: true });
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const key = axes.select.value;
    store.brush(key, [...(store.filters.brushes.get(key) ?? []), readRange()]);
    setOpen(false);
  };
  const onkeydown = ({ key }) => void (key === "Escape" && setOpen(false));
  const add = h("button.sj-button", {}, "Add filter");
  const element = h("form.sj-range-form", { hidden: "", onsubmit, onkeydown }, axes.element, bounds, add);
  const opener = h("button.sj-button", { "aria-expanded": false, onclick: () => setOpen(element.hidden) }, "Range");
  return { element, opener };
}

function numberBound(_, label) {
  const input = h("input", { type: "number", step: "any", placeholder: "any" });
  return {
    element: h("label.sj-picker", {}, label, input),
    read: () => (input.value === "" ? null : input.valueAsNumber),
  };
}

function levelBound({ levels }, label) {
  const texts = levels.map((level) => formatValue(level, 12));
  const labels = shortenAll(texts, 28);
  const { element, select, show } = picker(label);
  show([["", "any"], ...texts.map((text, at) => [at, labels.get(text)])], "");
  return { element, read: () => levels[select.value] ?? null };
}
