// Predicts the player's own walk: it moves at once, tells the shard ten times a second, and yields if that disagrees.

import { tileAt } from "./atlas.js";

/** @typedef {import("./atlas.js").Point} Point */

/** In units a millisecond. */
const SPEED = 0.01;
const SEND_EVERY_MS = 100;
/** The shard lets a player catch up on 3 s of walking. */
const UNCONFIRMED_MS_MAX = 2400;
/** Half the body's width. It is more than one move cuts off a corner, so the shard finds every move clear. */
const BODY = 2;
/** The longest stretch that is checked against the walls in one go. */
const STRIDE_MAX = 0.5;
/** The view's precision. Moves are rounded to it, so that they come back unchanged. */
const STEPS_PER_UNIT = 16;

/** @param {number[]} one @param {number[]} other */
const isSame = (one, other) => one[0] === other[0] && one[1] === other[1];

export class Walker {
  /** @type {Point | undefined} */
  at;
  /** @type {Point[]} Where a tap has sent it. */
  route = [];
  #number = 0;
  /** @type {{ number: number, to: Point, sentAt: number }[]} */
  #unconfirmed = [];
  /** @type {Point} */
  #told = [NaN, NaN];
  #sentAt = -Infinity;
  /** After a step into a portal, later ones would be taken on the next map. */
  #restUntil = 0;

  /** Forgets where it is, until the next view says. */
  reset() {
    [this.at, this.route, this.#unconfirmed] = [undefined, [], []];
  }

  /** Takes the shard's word. @param {number[]} position @param {number} lastInput */
  confirm([x, y], lastInput) {
    const expected = this.#unconfirmed.find((move) => move.number === lastInput)?.to;
    this.#unconfirmed = this.#unconfirmed.filter((move) => move.number > lastInput);
    const truth = expected ?? (this.#unconfirmed.length === 0 ? this.#told : [x, y]);
    if (this.at && isSame(truth, [x, y])) return;
    this.reset();
    [this.at, this.#told] = [
      [x, y],
      [x, y],
    ];
  }

  /**
   * Walks for `elapsed` ms, and gives the move to send, if one is due.
   * @param {import("./atlas.js").Atlas} atlas @param {Point} heading @param {number} elapsed @param {number} now
   */
  advance(atlas, heading, elapsed, now) {
    const waited = now - (this.#unconfirmed[0]?.sentAt ?? now);
    if (!this.at || now < this.#restUntil || waited > UNCONFIRMED_MS_MAX) return undefined;
    if (heading[0] || heading[1]) this.route = [];
    const before = this.at;
    const reach = SPEED * Math.min(elapsed, SEND_EVERY_MS);
    for (let left = reach; left > 0; left -= STRIDE_MAX) {
      this.at = this.#stride(atlas, this.at, heading, Math.min(left, STRIDE_MAX));
    }
    const [x, y] = this.at.map((axis) => Math.round(axis * STEPS_PER_UNIT) / STEPS_PER_UNIT);
    const portal = atlas.portal(...tileAt([x, y]));
    if (isSame([x, y], this.#told) || (now - this.#sentAt < SEND_EVERY_MS && !isSame(before, this.at)))
      return undefined;
    if (portal !== undefined && portal !== atlas.portal(...tileAt(this.#told))) this.#restUntil = now + 500;
    [this.#told, this.#sentAt] = [[x, y], now];
    this.#unconfirmed.push({ number: ++this.#number, to: this.#told, sentAt: now });
    return { number: this.#number, to: this.#told };
  }

  /**
   * One axis at a time, so that it slides along a wall.
   * @param {import("./atlas.js").Atlas} atlas @param {Point} at @param {Point} heading @param {number} length
   * @returns {Point}
   */
  #stride(atlas, [x, y], heading, length) {
    const next = this.route.at(0);
    const [across, down] = next ? [next[0] - x, next[1] - y] : heading;
    const distance = Math.hypot(across, down);
    const hasArrived = next && distance <= length;
    if (hasArrived) this.route.shift();
    if (distance === 0) return [x, y];
    const part = hasArrived ? 1 : length / distance;
    /** @param {number} x @param {number} y */
    const fits = (x, y) =>
      [-BODY, BODY].every((i) => [-BODY, BODY].every((j) => !atlas.blocks(...tileAt([x + i, y + j]))));
    if (fits(x + across * part, y)) x += across * part;
    if (fits(x, y + down * part)) y += down * part;
    return [x, y];
  }
}
