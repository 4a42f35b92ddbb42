// Talks to server.py.

export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("the command `sweepjob dashboard` does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function askForJson(path, options) {
  return (await ask(path, options)).json();
}

/** A sweep as view.py describes it, put together from the updates of feed.py. */
export class LiveSweep {
  #trials = new Map();
  #fields = {};
  #token = "";

  constructor(key, signal) {
    this.path = `sweeps/${encodeURIComponent(key)}`;
    this.signal = signal;
  }

  /** Gives the sweep, or null if nothing has changed. */
  async update() {
    const address = `${this.path}?since=${this.#token}`;
    const { whole, sweep, trials, removed, token } = await askForJson(address, { signal: this.signal });
    this.#token = token;
    if (!trials.length && !removed.length && !Object.keys(sweep).length) return null;
    if (whole) this.#trials.clear();
    for (const index of removed) this.#trials.delete(index);
    for (const trial of trials) this.#trials.set(trial.index, trial);
    Object.assign(this.#fields, sweep);
    return { ...this.#fields, trials: [...this.#trials.values()].sort((a, b) => a.index - b.index) };
  }

  /** Yields the text of an attempt's log in pieces, until the attempt ends. */
  async *readLog(trial, attempt, signal) {
    const response = await ask(`${this.path}/logs/${trial.name}/${attempt}`, { signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) yield piece.value;
  }

  /** Takes an order of steering.py. */
  async steer(order) {
    const headers = { "Content-Type": "application/json" };
    // Under the page's own policy, no-referrer, a browser may withhold the origin that the server asks for.
    await ask(`${this.path}/orders`, {
      method: "POST",
      headers,
      body: JSON.stringify(order),
      referrerPolicy: "origin",
    });
  }
}
