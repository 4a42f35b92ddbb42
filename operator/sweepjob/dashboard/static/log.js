// The open trial's log, with a search. The dashboard follows all of it, and other pages have at most its end.

import { h, patch, picker } from "./dom.js";
import { countOf } from "./format.js";
import { LogLines } from "./log-lines.js";

const LINES_A_STEP = 500;
const DRAW_DELAY = 100;
/** Within this many pixels of the end, the view follows new lines. */
const END_SLACK = 24;

export class LogView {
  #title = h("h3");
  #text = h("pre", { tabindex: 0 });
  #state = h("p.sj-count");
  #search = h("input", { type: "search", placeholder: "Search the log", "aria-label": "Search the log" });
  #attempts = picker("Attempt", (attempt) => this.#show(Number(attempt)));
  #earlier = h("button.sj-link", { onclick: () => this.#draw(this.#shown + LINES_A_STEP) }, "Show earlier lines");
  element = h(
    "section.sj-log",
    {},
    this.#title,
    h("div.sj-actions", {}, this.#search, this.#attempts.element),
    h("div.sj-actions", {}, this.#state, this.#earlier),
    this.#text,
  );
  #lines;
  #shown = LINES_A_STEP;
  #source;
  #trialName;
  #chosenAttempt;
  #reading;
  #remark;
  #drawing;

  constructor({ store, signal, readLog }) {
    Object.assign(this, { store, readLog });
    this.#title.append(readLog ? "Log" : "End of the log");
    this.#search.oninput = () => this.#draw(LINES_A_STEP, { toEnd: true });
    store.subscribe(["sweep", "selection"], () => {
      this.#show(store.selected?.name === this.#trialName ? this.#chosenAttempt : null);
    });
    signal.addEventListener("abort", () => this.#reading?.abort());
  }

  /** With no attempt chosen, it is the latest. */
  #show(chosenAttempt) {
    const trial = this.store.selected;
    [this.#trialName, this.#chosenAttempt] = [trial?.name, chosenAttempt];
    const attempt = chosenAttempt ?? trial?.attempt;
    const numbers = Array.from({ length: trial?.attempt ?? 0 }, (_, at) => [at + 1, at + 1]);
    this.#attempts.show(numbers, String(attempt));
    this.#attempts.element.hidden = !this.readLog || numbers.length < 2;
    this.element.hidden = !(this.readLog ? trial : trial?.logTail);

    // An attempt that has yet to start has nothing to follow.
    const source = trial && `${trial.name} ${attempt} ${this.readLog ? trial.phase === "Pending" : trial.logTail}`;
    if (source === this.#source) return;
    this.#source = source;
    this.#reading?.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    if (trial) this.#read(this.readLog?.(trial, attempt, signal) ?? [trial.logTail ?? ""], signal);
  }

  async #read(pieces, signal) {
    const lines = (this.#lines = new LogLines());
    let ending = "";
    this.#remark = this.readLog ? ", following" : "";
    this.#draw(LINES_A_STEP, { toEnd: true });
    try {
      for await (const piece of pieces) {
        lines.add(piece);
        this.#drawing ??= setTimeout(() => this.#draw(this.#shown), DRAW_DELAY);
      }
    } catch (error) {
      ending = `: ${error.message}`;
    }
    if (signal.aborted) return;
    this.#remark = ending;
    this.#draw(this.#shown);
  }

  #draw(shown, { toEnd = false } = {}) {
    clearTimeout(this.#drawing);
    const text = this.#text;
    const isFollowing = shown === this.#shown && text.scrollHeight - text.scrollTop - text.clientHeight < END_SLACK;
    [this.#shown, this.#drawing] = [shown, null];
    const { value: query } = this.#search;
    const { count, dropped } = this.#lines;
    const found = this.#lines.find(query);
    const line = ({ number, parts }) =>
      h(
        "div",
        { "data-key": number },
        parts.map((part, at) => (at % 2 ? h("mark", {}, part) : part)),
      );
    patch(
      text,
      found.slice(-shown).map((number) => line(this.#lines.split(number, query))),
    );
    const counts = [query && `${found.length.toLocaleString("en")} of `, countOf(count - dropped, "line")];
    patch(this.#state, counts, dropped > 0 && ", the last only", this.#remark);
    this.#earlier.hidden = found.length <= shown;
    if (toEnd || isFollowing) text.scrollTop = text.scrollHeight;
  }
}
