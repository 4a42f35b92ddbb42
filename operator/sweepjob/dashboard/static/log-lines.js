// A log's lines, as a terminal would have left them.

const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const MOST_LINES = 1_000_000;

/** Lines are numbered from 1. */
export class LogLines {
  /** How many of the first lines have made room for later ones. */
  dropped = 0;
  #ended = [];
  #open = "";

  get count() {
    return this.dropped + this.#ended.length + (this.#open ? 1 : 0);
  }

  add(piece) {
    const lines = (this.#open + piece).split("\n");
    this.#open = lastRewrite(lines.pop());
    for (const line of lines) this.#ended.push(readable(line));
    this.dropped += this.#ended.splice(0, this.#ended.length - MOST_LINES).length;
  }

  /** The numbers of the lines that hold the text, in any case. */
  find(text) {
    const [pattern, numbers] = [patternOf(text), []];
    for (let number = this.dropped + 1; number <= this.count; number++) {
      if (!text || pattern.test(this.#line(number))) numbers.push(number);
    }
    return numbers;
  }

  /** A line in parts, of which every second one is the text. */
  split(number, text) {
    const line = this.#line(number);
    return { number, parts: text ? line.split(patternOf(text)) : [line] };
  }

  #line(number) {
    return this.#ended[number - this.dropped - 1] ?? readable(this.#open);
  }
}

function patternOf(text) {
  return new RegExp(`(${RegExp.escape(text)})`, "i");
}

/** A progress bar writes its line anew after each carriage return. */
function lastRewrite(line) {
  const text = line.trimEnd();
  return line.slice(text.lastIndexOf("\r") + 1);
}

function readable(line) {
  return lastRewrite(line).replace(TERMINAL_CODES, "").trimEnd();
}
