import { DecodeError } from "./errors.js";

/** The frames that the server has not acknowledged. */
export class Replay {
  /** @type {Uint8Array[]} */
  frames = [];
  bytes = 0;
  #acknowledged = 0;

  /** @param {Uint8Array} frame */
  push(frame) {
    this.frames.push(frame);
    this.bytes += frame.length;
  }

  /**
   * Forgets what is up to `count`. An old count does nothing.
   * @param {number} count
   */
  acknowledge(count) {
    let covered = 0;
    while (this.#acknowledged < count) {
      const size = this.frames[covered++]?.length ?? Infinity;
      if (this.#acknowledged + size > count) throw new DecodeError("the server has acknowledged what it was not sent");
      this.#acknowledged += size;
      this.bytes -= size;
    }
    this.frames.splice(0, covered);
  }

  /**
   * Forgets the oldest frames, as long as `bytes` are left.
   * @param {number} bytes
   */
  keepLatest(bytes) {
    if (this.bytes < 2 * bytes) return;
    let spare = 0;
    for (const { length } of this.frames) {
      if (this.bytes - spare - length < bytes) break;
      spare += length;
    }
    this.acknowledge(this.#acknowledged + spare);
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
