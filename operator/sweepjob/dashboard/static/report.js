// The report: the sweep is in the page.

import { App } from "./app.js";

export function start(root) {
  new App(root).show(JSON.parse(document.getElementById("data").textContent));
}
