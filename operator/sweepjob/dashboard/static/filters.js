// The bar that narrows every panel to some of the trials. Its chips are also the legend of the phases' colours.

import { h, patch } from "./dom.js";
import { countOf } from "./format.js";
import { shorten } from "./labels.js";
import { rangeForm } from "./range-form.js";
import { PHASES } from "./theme.js";

export function filterBar({ store }) {
  const chips = h("div.sj-chips");
  const form = rangeForm(store);
  const search = h("input", {
    type: "search",
    placeholder: "Search trials",
    "aria-label": "Search trials",
    oninput: () => store.filter({ query: search.value }),
  });
  const count = h("span.sj-count", { role: "status" });
  const clearAll = () => {
    store.clearFilters();
    form.opener.focus();
  };
  const clear = h("button.sj-link", { onclick: clearAll }, "Clear filters");
  const toggleScale = () => store.setLogScale(store.score.scale !== "log");
  const logScale = h("button.sj-button", { onclick: toggleScale }, "Log score");

  store.subscribe(["sweep", "filter"], () => {
    const { sweep, matching, isFiltered, filters } = store;
    patch(chips, phaseChips(store), bestChip(store), brushChips(store, form.opener));
    const all = countOf(sweep.trials.length, "trial");
    patch(count, isFiltered ? `${matching.length.toLocaleString("en")} of ${all}` : all);
    if (search.value !== filters.query) search.value = filters.query;
    clear.hidden = !isFiltered;
    logScale.hidden = !store.allowsLogScale;
    logScale.setAttribute("aria-pressed", store.score.scale === "log");
  });
  const controls = h("div.sj-controls", {}, clear, count, search, form.opener, logScale);
  return h("div.sj-filters", {}, chips, controls, form.element);
}

/** A click shows only that phase, or all again. With Shift, it adds the phase to the others or takes it away. */
function phaseChips(store) {
  const { phases } = store.filters;
  const trials = Object.groupBy(store.sweep.trials, (trial) => trial.phase);
  const chip = (phase) => {
    const isChosen = phases.includes(phase);
    const onclick = ({ shiftKey }) => {
      const others = phases.filter((each) => each !== phase);
      if (shiftKey) store.filter({ phases: isChosen ? others : [...others, phase] });
      else store.filter({ phases: isChosen && !others.length ? [] : [phase] });
    };
    const count = h("b", {}, (trials[phase]?.length ?? 0).toLocaleString("en"));
    const attributes = { "data-key": phase, "data-phase": phase, "aria-pressed": isChosen, onclick };
    return h("button.sj-chip", attributes, `${phase} `, count);
  };
  return PHASES.filter((phase) => trials[phase] || phases.includes(phase)).map(chip);
}

function bestChip(store) {
  const onclick = () => store.select(store.best);
  return store.best && h("button.sj-chip", { "data-key": "Best", "data-phase": "Best", onclick }, "Best");
}

function brushChips(store, focusAfter) {
  const labels = store.labels(24);
  return [...store.filters.brushes].map(([key, ranges]) => {
    const axis = store.axes.find((each) => each.key === key);
    const values = axis ? ranges.map((range) => axis.describe(range)).join(", ") : "not in this sweep";
    const text = `${labels.get(key) ?? shorten(key, 24)}: ${shorten(values, 40)}`;
    const onclick = () => {
      store.brush(key, []);
      focusAfter.focus({ preventScroll: true });
    };
    return h(
      "button.sj-button.sj-range",
      { "data-key": `in ${key}`, title: "Remove this filter", onclick },
      text,
      " ✕",
    );
  });
}
