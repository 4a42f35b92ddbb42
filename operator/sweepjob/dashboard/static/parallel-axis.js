// One axis of the parallel coordinates: its name, which moves it, and its track, which takes brushes.

import { MISSING, SCORE } from "./axes.js";
import { h, onDrag, patch } from "./dom.js";

/** Where an axis starts if some trials have no value on it. Those pass through "n/a", at height 0. */
const ABOVE_MISSING = 0.12;
const MIN_LABEL_GAP = 0.05;
/** How far a brush reaches beyond the listed values that it takes in. */
const LEVEL_MARGIN = 0.03;
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** Heights run from 0 at the bottom of the track to 1 at its top. */
export class AxisColumn {
  #name = h("button.sj-axis-name");
  #marks = h("div.sj-axis-marks");
  #bands = h("div");
  #track = h("div.sj-axis-track", {}, this.#marks, this.#bands);
  element = h("div.sj-axis", {}, this.#name, this.#track);
  /** The brush's ranges, each with the `heights` of its two ends. */
  #brushed = [];
  #isBrushing = false;

  constructor(key, actions) {
    Object.assign(this, { key, actions });
    this.element.dataset.axis = key;
    this.#name.addEventListener("keydown", ({ key }) => key in KEY_STEPS && actions.move(this, KEY_STEPS[key]));
    onDrag(this.#name, (start) => this.#startMoving(start));
    onDrag(this.#track, (start) => this.#startBrushing(start));
  }

  show(axis, store, place, name) {
    this.axis = axis;
    this.floor = axis.missing ? ABOVE_MISSING : 0;
    this.element.style.order = place;
    this.#name.title = axis.name;
    patch(this.#name, name);

    const ticks = axis.missing ? [{ label: MISSING, height: 0 }] : [];
    for (const { value, label } of axis.ticks()) {
      const height = this.#height(axis.place(value));
      if (height - (ticks.at(-1)?.height ?? -1) >= MIN_LABEL_GAP) ticks.push({ label, height });
    }
    const legend = axis.key === SCORE && store.scores.length > 1 ? `background: ${this.#scoreGradient(store)}` : "";
    patch(
      this.#marks,
      h(legend ? "i.sj-legend" : "i", { style: `bottom: ${100 * this.floor}%; ${legend}` }),
      ticks.map(({ label, height }) => h("span", { style: `bottom: ${100 * height}%` }, label)),
    );
    if (this.#isBrushing) return;
    const ranges = store.filters.brushes.get(this.key) ?? [];
    this.#brushed = ranges.map((range) => ({ range, heights: this.#heightsOf(range) }));
    this.#showBands(this.#brushed.map(({ heights }) => heights));
  }

  heightOf(trial) {
    const position = this.axis.position(trial);
    return position == null ? 0 : Math.max(this.floor, Math.min(1, this.#height(position)));
  }

  /** A lone value sits in the middle. */
  get #extent() {
    const { low, high } = this.axis;
    const margin = low === high ? Math.abs(low) / 2 || 1 : 0;
    return [low - margin, high + margin];
  }

  #height(position) {
    const [low, high] = this.#extent;
    return this.floor + ((1 - this.floor) * (position - low)) / (high - low);
  }

  /** A brush that reaches an end of the track also takes in later trials beyond that end. */
  #position(height) {
    if (height <= 0 || height >= 1) return height <= 0 ? -Infinity : Infinity;
    const [low, high] = this.#extent;
    return low + ((height - this.floor) / (1 - this.floor)) * (high - low);
  }

  #scoreGradient({ scores, merits, colors }) {
    const samples = Array.from({ length: 21 }, (_, at) => scores[Math.round((at / 20) * (scores.length - 1))]);
    const stops = samples
      .toSorted((a, b) => a - b)
      .map((score) => {
        const share = (this.#height(this.axis.place(score)) - this.floor) / (1 - this.floor);
        return `${colors.ofMerit(merits.get(score))} ${100 * share}%`;
      });
    return `linear-gradient(to top, ${stops.join()})`;
  }

  #heightsOf(range) {
    if (range === MISSING) return [-LEVEL_MARGIN, LEVEL_MARGIN];
    const margin = this.axis.levels.length ? LEVEL_MARGIN : 0;
    const [low, high] = this.axis.span(range).map((position) => Math.max(this.floor, clamp(this.#height(position))));
    return [low - margin, high + margin];
  }

  #rangesBetween([low, high]) {
    const values = high > this.floor / 2 && this.axis.rangeBetween(this.#position(low), this.#position(high));
    return [low <= 0 && this.floor > 0 && MISSING, values].filter(Boolean);
  }

  #showBands(bands) {
    const band = ([low, high]) => h("div.sj-brush", { style: `bottom: ${100 * low}%; top: ${100 * (1 - high)}%` });
    patch(this.#bands, bands.map(band));
  }

  #startMoving(start) {
    const { width } = this.element.getBoundingClientRect();
    const others = this.element.parentElement.children.length - 1;
    const from = Number(this.element.style.order);
    return (event, isFinal) => {
      const dragged = from + (event.clientX - start.clientX) / width;
      const place = Math.max(0, Math.min(others, Math.round(dragged)));
      const places = place - Number(this.element.style.order);
      if (places) this.actions.move(this, places);
      this.element.style.translate = isFinal ? "" : `${(dragged - place) * width}px`;
    };
  }

  #startBrushing(start) {
    const { bottom, height: length } = this.#track.getBoundingClientRect();
    const heightAt = (event) => (bottom - event.clientY) / length;
    const anchor = heightAt(start);
    const grabbed = this.#brushed.find(({ heights: [low, high] }) => low <= anchor && anchor <= high);
    const kept = grabbed || start.shiftKey ? this.#brushed.filter((each) => each !== grabbed) : [];
    return (event, isFinal) => {
      const shift = heightAt(event) - anchor;
      const isClick = Math.abs(shift) * length < 3;
      if (isClick && !isFinal) return;
      this.#isBrushing = !isFinal;
      const ends = grabbed?.heights.map((end) => end + shift) ?? [anchor, anchor + shift].sort((a, b) => a - b);
      const dragged = isClick ? [] : [ends.map(clamp)];
      this.#showBands([...kept.map(({ heights }) => heights), ...dragged]);
      const ranges = [...kept.map(({ range }) => range), ...dragged.flatMap((band) => this.#rangesBetween(band))];
      this.actions.brush(this.key, ranges, isFinal);
    };
  }
}

function clamp(height) {
  return Math.max(0, Math.min(1, height));
}
