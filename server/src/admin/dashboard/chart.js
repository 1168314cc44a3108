// A chart of two series over the last few minutes. Its legend gives the newest values, or those under the pointer.

import { copyOf, find, writeEach } from "./dom.js";
import { clock } from "./format.js";

const SPAN_MIN_MS = 30_000;
const SPAN_MAX_MS = 600_000;
/** The size of the SVG's view box. */
const [WIDTH, HEIGHT] = [1000, 100];

/** @typedef {{at: number, values: number[]}} Sample A value of NaN leaves a gap. */

/** The least round number that reaches `value`, and whose half is round too. */
function roundUp(/** @type {number} */ value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((digit) => digit * power >= value) ?? 10);
}

export class Chart {
  /** @type {Sample[]} */
  #samples = [];
  /** @type {number | undefined} How far across the pointer is, from 0 to 1. */
  #pointer;
  #section;
  #format;
  #topMin;

  /**
   * @param {string} selector
   * @param {[string, string]} names
   * @param {import("./format.js").Format} format
   * @param {number} topMin The least that the scale reaches.
   */
  constructor(selector, names, format, topMin) {
    this.#section = find(selector);
    this.#format = format;
    this.#topMin = topMin;
    this.#section.append(copyOf("#chart"));
    writeEach(".legend span", this.#section, names);
    const svg = find("svg", this.#section);
    const point = (/** @type {PointerEvent} */ event) => {
      const { left, width } = svg.getBoundingClientRect();
      this.#pointer = event.type === "pointerleave" ? undefined : (event.clientX - left) / width;
      this.#draw();
    };
    svg.addEventListener("pointermove", point);
    svg.addEventListener("pointerleave", point);
  }

  add(/** @type {Sample} */ sample) {
    this.#samples = [...this.#samples.filter(({ at }) => at < sample.at && sample.at - at <= SPAN_MAX_MS), sample];
    this.#draw();
  }

  #draw() {
    const [samples, newest] = [this.#samples, this.#samples.at(-1)];
    if (!newest) return;
    const start = Math.min(samples[0].at, newest.at - SPAN_MIN_MS);
    const top = roundUp(Math.max(this.#topMin, ...samples.flatMap(({ values }) => values.filter(Number.isFinite))));
    const x = (/** @type {Sample} */ { at }) => (WIDTH * (at - start)) / (newest.at - start);
    const [first, second] = [0, 1].map((series) =>
      stretches(samples.map((sample) => [x(sample), HEIGHT * (1 - sample.values[series] / top)])),
    );
    this.#trace(".first", first);
    this.#trace(".second", second);
    this.#trace(
      ".area",
      first.map((points) => [[points[0][0], HEIGHT], ...points, [points[points.length - 1][0], HEIGHT]]),
    );

    const pointed = samples.find((sample) => x(sample) >= WIDTH * (this.#pointer ?? Infinity));
    this.#trace(
      ".cursor",
      pointed
        ? [
            [
              [x(pointed), 0],
              [x(pointed), HEIGHT],
            ],
          ]
        : [],
    );
    writeEach(".legend b", this.#section, (pointed ?? newest).values.map(this.#format));
    writeEach(".scale span", this.#section, [top, top / 2, 0].map(this.#format));
    writeEach(".times span", this.#section, [clock(start), pointed ? `at ${clock(pointed.at)}` : clock(newest.at)]);
  }

  /**
   * @param {string} path
   * @param {number[][][]} lines
   */
  #trace(path, lines) {
    find(path, this.#section).setAttribute("d", lines.map((points) => `M${points.join(" ")}`).join(""));
  }
}

/** Splits a line at its gaps. */
function stretches(/** @type {number[][]} */ points) {
  /** @type {number[][][]} */
  const lines = [[]];
  for (const point of points) {
    if (Number.isFinite(point[1])) lines[lines.length - 1].push(point);
    else lines.push([]);
  }
  return lines.filter((line) => line.length > 0);
}
