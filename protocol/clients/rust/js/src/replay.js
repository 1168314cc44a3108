import { DecodeError } from "./errors.js";

const GONE = new Uint8Array();

/** The frames that the server has not acknowledged. */
export class Replay {
  /** @type {Uint8Array[]} */
  #frames = [];
  /** How many of the first frames are acknowledged. They go in batches, since removing any moves all the others. */
  #covered = 0;
  bytes = 0;
  #acknowledged = 0;

  get frames() {
    return this.#frames.slice(this.#covered);
  }

  /** @param {Uint8Array} frame */
  push(frame) {
    this.#frames.push(frame);
    this.bytes += frame.length;
  }

  /**
   * Forgets what is up to `count`. An old count does nothing.
   * @param {number} count
   */
  acknowledge(count) {
    while (this.#acknowledged < count) {
      const size = this.#frames[this.#covered]?.length ?? Infinity;
      if (this.#acknowledged + size > count) throw new DecodeError("the server has acknowledged what it was not sent");
      this.#acknowledged += size;
      this.bytes -= size;
      this.#frames[this.#covered++] = GONE;
    }
    if (2 * this.#covered >= this.#frames.length) [this.#frames, this.#covered] = [this.frames, 0];
  }

  /**
   * Forgets the oldest frames, as long as `bytes` are left.
   * @param {number} bytes
   */
  keepLatest(bytes) {
    if (this.bytes < 2 * bytes) return;
    const oldest = () => this.#frames[this.#covered].length;
    while (this.bytes - oldest() >= bytes) this.acknowledge(this.#acknowledged + oldest());
  }

  /**
   * Makes what follows `count` the start of a new count.
   * @param {number} count
   */
  restartAt(count) {
    if (count < this.#acknowledged) throw new DecodeError("the server wants again what is no longer kept");
    this.acknowledge(count);
    this.#acknowledged = 0;
  }
}
