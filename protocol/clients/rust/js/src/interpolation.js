// Turns positions at ticks into smooth motion. Ticks here are counted from the view's reset, and do not wrap.

/** @typedef {import("./entity.js").Position} Position */

/** How long the timeline takes to accept that messages now come later than they did. */
const SETTLE_MS = 2000;

/** Tells which tick to show at a local time, going by the messages that were least delayed. */
export class Timeline {
  #tickMs;
  #delayMs;
  /** The local time of tick 0. */
  #start;
  #heardAt;

  /**
   * @param {number} tickMs
   * @param {number} delayMs
   * @param {number} now
   */
  constructor(tickMs, delayMs, now) {
    this.#tickMs = tickMs;
    this.#delayMs = delayMs;
    this.#start = this.#heardAt = now;
  }

  /**
   * @param {number} tick
   * @param {number} now
   */
  handleTick(tick, now) {
    const lateness = now - tick * this.#tickMs - this.#start;
    this.#start += lateness < 0 ? lateness : lateness * Math.min(1, (now - this.#heardAt) / SETTLE_MS);
    this.#heardAt = now;
  }

  /** @param {number} now */
  shownAt(now) {
    return (now - this.#start - this.#delayMs) / this.#tickMs;
  }
}

/** One entity's positions, from the last that has been shown. */
export class Trail {
  #samples;
  #resting = true;

  /**
   * @param {number} tick
   * @param {Position} position
   */
  constructor(tick, position) {
    this.#samples = [{ tick, position }];
  }

  /**
   * @param {number} tick
   * @param {Position} position
   * @param {boolean} resting Whether it has stopped there.
   * @param {number} shown The tick that is being shown.
   */
  push(tick, position, resting, shown) {
    const samples = this.#samples;
    const last = samples[samples.length - 1];
    // It sets off from where it is being shown, and not as if it had been moving all the while.
    const departure = this.#resting ? tick - 1 : Math.min(shown, tick - 1);
    if (departure > last.tick) samples.push({ tick: departure, position: last.position });
    samples.push({ tick, position });
    while (samples.length > 1 && samples[1].tick <= shown) samples.shift();
    this.#resting = resting;
  }

  /**
   * Never goes beyond the newest position.
   * @param {number} tick
   * @returns {Position}
   */
  at(tick) {
    const next = this.#samples.findIndex((sample) => sample.tick > tick);
    if (next <= 0) return [...this.#samples[next < 0 ? this.#samples.length - 1 : 0].position];
    const [from, to] = [this.#samples[next - 1], this.#samples[next]];
    const part = (tick - from.tick) / (to.tick - from.tick);
    return /** @type {Position} */ (from.position.map((start, axis) => start + (to.position[axis] - start) * part));
  }
}
