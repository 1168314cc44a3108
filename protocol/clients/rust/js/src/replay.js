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
}
