// The report: the sweep, or the comparison, is in the page.

import { ComparisonPage } from "./comparison-page.js";
import { SweepPage } from "./sweep-page.js";

export function start(root, data) {
  const page = data.courses ? new ComparisonPage(root) : new SweepPage(root, { address: [] });
  page.show(data);
}
