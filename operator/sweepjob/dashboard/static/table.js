// The trials as a sortable table, a page at a time.

import { SCORE } from "./axes.js";
import { h, patch, phaseBadge } from "./dom.js";
import { shortenAll } from "./labels.js";
import { panel } from "./panel.js";

const PAGE_SIZE = 20;

export function tablePanel({ store }) {
  const [table, pager] = [h("table"), h("nav.sj-controls", { "aria-label": "Pages" })];
  const view = { key: SCORE, isReversed: false, page: 0 };
  const update = (changes) => {
    Object.assign(view, changes);
    card.draw();
  };
  store.subscribe(["filter"], () => (view.page = 0));

  const card = panel({
    id: "table",
    title: "Trials",
    controls: [pager],
    body: h("div.sj-scroll", {}, table),
    topics: ["sweep", "filter", "selection"],
    obstacle() {
      if (!store.sweep.trials.length) return "No trial has been made yet.";
      return !store.matching.length && "No trial matches the filters.";
    },
    draw() {
      const { fields } = store;
      if (!fields.some(({ key }) => key === view.key)) view.key = SCORE;
      const trials = sorted(
        store.matching,
        fields.find(({ key }) => key === view.key),
        view.isReversed,
      );
      view.page = Math.min(view.page, lastPage(trials.length));
      patch(pager, trials.length > PAGE_SIZE && pageControls(trials.length, view.page, update));

      const labels = shortenAll(
        fields.map(({ name }) => name),
        32,
      );
      const headings = fields.map((field) => heading(field, labels.get(field.name), view, update));
      const rows = trials.slice(view.page * PAGE_SIZE, (view.page + 1) * PAGE_SIZE).map((trial) => row(trial, store));
      patch(
        table,
        h("thead", {}, h("tr", {}, h("th", { scope: "col", "aria-label": "Compare" }), headings)),
        h("tbody", {}, rows),
      );
    },
  });
  return card;
}

function lastPage(count) {
  return Math.ceil(count / PAGE_SIZE) - 1;
}

function pageControls(count, page, update) {
  const last = lastPage(count);
  // A button that is really disabled would drop the focus.
  const turn = (label, text, wanted) => {
    const target = Math.max(0, Math.min(last, wanted));
    const onclick = () => update({ page: target });
    return h("button.sj-button", { "aria-label": label, "aria-disabled": target === page, onclick }, text);
  };
  const numbers = [page * PAGE_SIZE + 1, Math.min(count, (page + 1) * PAGE_SIZE), count];
  const [from, to, all] = numbers.map((number) => number.toLocaleString("en"));
  return [
    h("span.sj-count", {}, `${from === to ? from : `${from}–${to}`} of ${all}`),
    last > 1 && turn("First page", "«", 0),
    turn("Previous page", "‹", page - 1),
    turn("Next page", "›", page + 1),
    last > 1 && turn("Last page", "»", last),
  ];
}

/** Trials with no value come last either way. */
function sorted(trials, { order, direction }, isReversed) {
  const sign = isReversed ? -direction : direction;
  const compare = ([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : sign * ((a > b) - (a < b)));
  const keyed = trials.map((trial) => [order(trial), trial]);
  return keyed.sort(compare).map(([, trial]) => trial);
}

function heading({ key, name, isNumeric, direction }, label, view, update) {
  const isSorted = key === view.key;
  const sense = direction > 0 !== view.isReversed ? "ascending" : "descending";
  const onclick = () => update({ key, isReversed: isSorted && !view.isReversed, page: 0 });
  const button = h("button", { title: name, onclick }, label);
  return h(isNumeric ? "th.sj-number" : "th", { scope: "col", "aria-sort": isSorted ? sense : null }, button);
}

function row(trial, store) {
  const special = new Map([
    [
      ":name",
      [h("button.sj-link", { title: trial.name }, trial.name), trial === store.best && h("span.sj-best", {}, "Best")],
    ],
    [":phase", phaseBadge(trial.phase)],
  ]);
  const cell = ({ key, text, isNumeric }) => h(isNumeric ? "td.sj-number" : "td", {}, special.get(key) ?? text(trial));
  // The click that ends the selecting of a cell's text is not meant for the row.
  const onclick = ({ target }) =>
    void ((target.closest("button") || getSelection().isCollapsed) && store.select(trial));
  return h(
    "tr",
    { "data-key": trial.name, "aria-current": trial === store.selected, onclick },
    h("td", {}, tick(trial, store)),
    store.fields.map(cell),
  );
}

function tick({ index }, store) {
  const onclick = (event) => {
    event.stopPropagation();
    // Read now, as another may have been ticked since the table was drawn.
    const ticked = store.comparedIndices;
    store.compare(ticked.includes(index) ? ticked.filter((each) => each !== index) : [...ticked, index]);
  };
  return h("button.sj-tick", {
    role: "checkbox",
    "aria-checked": store.comparedIndices.includes(index),
    "aria-label": `Compare trial ${index}`,
    onclick,
  });
}
