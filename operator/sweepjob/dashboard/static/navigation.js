// The dashboard's lists of sweeps: one to switch to, and one to add to a comparison.

import { picker } from "./dom.js";
import { shortenAll } from "./labels.js";
import { askForJson } from "./live.js";

export function addressOf(keys) {
  return `${new URLSearchParams(keys.map((key) => ["sweep", key]))}`;
}

export class Navigation {
  #sweep = picker("Sweep", (key) => (location.hash = addressOf([key])));
  #other = picker("Compare with", (key) => (location.hash = addressOf([...this.keys, key])));
  elements = [this.#sweep.element, this.#other.element];

  /** `keys` are those of the sweeps on the page. */
  constructor(keys, signal) {
    Object.assign(this, { keys, signal });
    for (const element of this.elements) element.hidden = true;
  }

  /** If the address names no sweep, leaves for the first, and gives false. */
  async refresh() {
    const { keys, signal } = this;
    const listed = await askForJson("sweeps", { signal });
    if (!keys.length) {
      if (!listed.length) throw new Error("there are no sweeps yet. The first will appear by itself");
      location.replace(`#${addressOf([listed[0].key])}`);
      return false;
    }
    const namesakes = Map.groupBy(listed, ({ name }) => name);
    const names = listed.map(({ name, location }) =>
      namesakes.get(name).length > 1 ? `${name} in ${location}` : name,
    );
    const labels = shortenAll(names, 30);
    const options = listed.map(({ key }, at) => [key, labels.get(names[at])]);
    const others = options.filter(([key]) => !keys.includes(key));
    const current = keys.length === 1 && others.length < options.length ? keys[0] : "";
    this.#sweep.show(current ? options : [["", "choose"], ...options], current);
    this.#other.show([["", "choose"], ...others], "");
    this.#sweep.element.hidden = keys.length === 1 && !others.length;
    this.#other.element.hidden = !others.length;
    return true;
  }
}
