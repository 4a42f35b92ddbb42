// The bar that narrows every panel to some of the trials. Its chips are also the legend of the phases' colours.

import { h } from "./dom.js";
import { countOf } from "./format.js";
import { PHASES } from "./theme.js";

export function filterBar({ store }) {
  const chips = PHASES.map((phase) =>
    h("button.sj-chip", { "data-phase": phase, onclick: () => store.togglePhase(phase) }, `${phase} `, h("b")),
  );
  const legend = h("button.sj-chip", { "data-phase": "Best", onclick: () => store.select(store.best) }, "Best");
  const search = h("input", {
    type: "search",
    placeholder: "Search trials",
    "aria-label": "Search trials",
    oninput: () => store.search(search.value),
  });
  const count = h("span.sj-count", { role: "status" });
  const clearAll = () => {
    search.value = "";
    store.clearFilters();
  };
  const clear = h("button.sj-link", { onclick: clearAll }, "Clear filters");
  const toggleScale = () => store.setLogScale(store.score.scale !== "log");
  const logScale = h("button.sj-button", { onclick: toggleScale }, "Log score");

  store.subscribe(["sweep", "filter"], () => {
    const { sweep, matching, isFiltered } = store;
    for (const chip of chips) {
      const { phase } = chip.dataset;
      const trials = sweep.trials.filter((trial) => trial.phase === phase).length;
      chip.hidden = trials === 0;
      chip.lastChild.textContent = trials.toLocaleString("en");
      chip.setAttribute("aria-pressed", !store.hiddenPhases.has(phase));
    }
    const all = countOf(sweep.trials.length, "trial");
    count.textContent = isFiltered ? `${matching.length.toLocaleString("en")} of ${all}` : all;
    legend.hidden = !store.best;
    clear.hidden = !isFiltered;
    logScale.hidden = !store.allowsLogScale;
    logScale.setAttribute("aria-pressed", store.score.scale === "log");
  });
  return h("div.sj-filters", {}, chips, legend, h("div.sj-controls", {}, clear, count, search, logScale));
}
