// A table with a column for each of the sweeps or trials that are compared.

import { h } from "./dom.js";
import { formatValue } from "./format.js";

/** Those of the columns, and of their lines in a chart. */
export function colorOf(colors, column) {
  return colors.series[column % colors.series.length];
}

/** `sections` maps a title to its lines, each `{ name, values }`. Lines on which all columns agree are greyed. */
export function sideBySide(colors, names, sections) {
  const heading = (name, column) =>
    h("th", { scope: "col" }, h("span.sj-key", { style: `--sj-phase: ${colorOf(colors, column)}` }, name));
  const line = ({ name, values }) => {
    const texts = values.map((value) => formatValue(value, 6));
    const cells = texts.map((text) => h("td", {}, text));
    return h(
      new Set(texts).size > 1 ? "tr" : "tr.sj-same",
      { "data-key": name },
      h("th", { scope: "row" }, name),
      cells,
    );
  };
  const section = ([title, lines]) =>
    lines.length > 0 &&
    h(
      "tbody",
      { "data-key": title },
      h("tr", {}, h("th", { scope: "rowgroup", colspan: names.length + 1 }, title)),
      lines.filter(({ values }) => values.some((value) => value != null)).map(line),
    );
  return [h("thead", {}, h("tr", {}, h("td"), names.map(heading))), Object.entries(sections).map(section)];
}
