// The trials as a sortable table, a page at a time.

import { SCORE } from "./axes.js";
import { fill, h, phaseBadge } from "./dom.js";
import { formatDuration, formatScore, formatValue } from "./format.js";
import { panel } from "./panel.js";

const PAGE_SIZE = 20;

export function tablePanel({ store }) {
  const table = h("table");
  const view = { key: SCORE, isReversed: false, page: 0 };
  const update = async (changes) => {
    Object.assign(view, changes);
    await card.draw();
  };
  const turn = (label, text, step) =>
    h("button.sj-button", { "aria-label": label, onclick: () => update({ page: view.page + step }) }, text);
  const [position, previous, next] = [h("span.sj-count"), turn("Previous page", "‹", -1), turn("Next page", "›", 1)];

  const card = panel({
    id: "table",
    title: "Trials",
    controls: [position, previous, next],
    body: h("div.sj-scroll", {}, table),
    topics: ["sweep", "filter", "selection"],
    obstacle() {
      if (!store.sweep.trials.length) return "No trial has been made yet.";
      return !store.matching.length && "No trial matches the filters.";
    },
    draw() {
      const columns = columnsOf(store);
      const trials = sorted(
        store.matching,
        columns.find(({ key }) => key === view.key),
        view.isReversed,
      );
      view.page = Math.min(view.page, Math.ceil(trials.length / PAGE_SIZE) - 1);
      const [start, end] = [view.page * PAGE_SIZE, Math.min(trials.length, (view.page + 1) * PAGE_SIZE)];
      position.textContent = `${start + 1}–${end} of ${trials.length.toLocaleString("en")}`;
      previous.disabled = start === 0;
      next.disabled = end === trials.length;
      const focused = table.contains(document.activeElement) && document.activeElement.dataset.key;
      fill(
        table,
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            columns.map((column) => heading(column, view, update)),
          ),
        ),
        h(
          "tbody",
          {},
          trials.slice(start, end).map((trial) => row(trial, columns, store)),
        ),
      );
      const buttons = [...table.querySelectorAll("button")];
      buttons.find((button) => button.dataset.key === focused)?.focus({ preventScroll: true });
    },
  });
  return card;
}

/** `order` is what a column sorts by, `direction` how it sorts at first, and `show` what its cell holds. */
function columnsOf(store) {
  const named = (trial) => [
    h("button.sj-link", { "data-key": trial.name }, trial.name),
    trial === store.best && h("span.sj-best", {}, "Best"),
  ];
  const numeric = (key, name, order, format) => {
    return { key, name, order, isNumeric: true, show: (trial) => format(order(trial)) };
  };
  const byRank = (trial) => (trial.rank == null ? null : -store.sign * trial.rank);
  const parameter = (axis) => ({
    key: axis.key,
    name: axis.name,
    isNumeric: axis.scale !== "category",
    order: (trial) => axis.position(trial),
    show: (trial) => formatValue(axis.read(trial)),
  });
  return [
    { key: ":name", name: "Trial", order: (trial) => trial.index, show: named },
    { key: ":phase", name: "Phase", order: (trial) => trial.phase, show: (trial) => phaseBadge(trial.phase) },
    { ...numeric(SCORE, store.score.name, store.score.read, formatScore), order: byRank, direction: -store.sign },
    ...store.parameters.filter((axis) => axis.varies).map(parameter),
    numeric(":intervals", "Intervals", (trial) => trial.intervals, formatValue),
    numeric(":seconds", "Run time", (trial) => trial.seconds, formatDuration),
    { key: ":reason", name: "Reason", order: (trial) => trial.reason, show: (trial) => trial.reason },
  ];
}

/** Trials with no value come last either way. */
function sorted(trials, { order, direction = 1 }, isReversed) {
  const sign = isReversed ? -direction : direction;
  return trials.toSorted((first, second) => {
    const [a, b] = [order(first), order(second)];
    return a == null || b == null ? (a == null) - (b == null) : sign * ((a > b) - (a < b));
  });
}

function heading({ key, name, isNumeric, direction = 1 }, view, update) {
  const isSorted = key === view.key;
  const sense = direction > 0 !== view.isReversed ? "ascending" : "descending";
  const onclick = () => update({ key, isReversed: isSorted && !view.isReversed, page: 0 });
  const button = h("button", { "data-key": key, title: name, onclick }, name);
  return h(isNumeric ? "th.sj-number" : "th", { scope: "col", "aria-sort": isSorted ? sense : null }, button);
}

function row(trial, columns, store) {
  const cells = columns.map(({ show, isNumeric }) => h(isNumeric ? "td.sj-number" : "td", {}, show(trial)));
  return h("tr", { "aria-current": trial.name === store.selectedName, onclick: () => store.select(trial) }, cells);
}
