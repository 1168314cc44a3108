// A client's copy of what it can see, kept by the rules of docs/view-format.md.

import { Emitter } from "./emitter.js";
import { Entity } from "./entity.js";
import { DecodeError } from "./errors.js";
import { Timeline, Trail } from "./interpolation.js";
import { Reader } from "./reader.js";

/** @typedef {import("./entity.js").Position} Position */
/** @typedef {{ epoch: number, axes: number, bits: number, stepsPerUnit: number, ownId: number }} Layout */
/** @typedef {{ input: Reader, layout: Layout, tick: number, lastInput: number, origin: number[], shown: number }} Page */

const [MOVES, CHANGES] = [0, 1];
const [RESET, SPAWN, DESPAWN, FIELDS, REST] = [0, 1, 2, 3, 4];
const LONG_GAP = 255;

/** @typedef {{ reset: [], spawn: [Entity], move: [Entity], fields: [Entity], despawn: [Entity] }} Events */

/**
 * The entities in view. A reset despawns each of them first.
 * @extends {Emitter<Events>}
 */
export class View extends Emitter {
  /** @type {Map<number, Entity>} */
  #entities = new Map();
  /** @type {WeakMap<Entity, Trail>} */
  #trails = new WeakMap();
  /** @type {Layout | undefined} */
  #layout;
  #tick = 0;
  /** The ticks from the reset to the newest. */
  #elapsed = 0;
  #lastInput = 0;
  #newTimeline;
  #timeline;

  /**
   * @param {object} [options]
   * @param {number} [options.tickMs] The map's tick: 100.
   * @param {number} [options.delayMs] How far in the past `positionOf` is: two ticks.
   */
  constructor({ tickMs = 100, delayMs = 2 * tickMs } = {}) {
    super();
    if (!(tickMs > 0 && delayMs >= 0)) throw new RangeError("tickMs must be above 0, and delayMs at least 0");
    this.#newTimeline = (/** @type {number} */ now) => new Timeline(tickMs, delayMs, now);
    this.#timeline = this.#newTimeline(0);
  }

  /** @returns {ReadonlyMap<number, Entity>} Every entity in view, by id. */
  get entities() {
    return this.#entities;
  }

  /** The client's own entity. */
  get own() {
    return this.#layout && this.#entities.get(this.#layout.ownId);
  }

  /** The newest tick that has been heard of. */
  get tick() {
    return this.#tick;
  }

  /** The last of the client's inputs that its own position reflects. A client that predicts replays the later ones. */
  get lastInput() {
    return this.#lastInput;
  }

  /**
   * Where to draw an entity: between the positions that it had `delayMs` ago.
   * @param {Entity} entity
   * @returns {Position}
   */
  positionOf(entity, now = performance.now()) {
    return this.#trails.get(entity)?.at(this.#timeline.shownAt(now)) ?? [...entity.position];
  }

  /**
   * Applies a view message. A malformed one throws a `DecodeError`.
   * @param {Uint8Array} message Without the game's opcode.
   */
  apply(message, now = performance.now()) {
    const input = new Reader(message);
    const [first, epoch, tick, lastInput] = [input.u8(), input.u16(), input.u32(), input.u32()];
    const [axes, kind] = [first >> 4, first & 15];
    if (kind !== MOVES && kind !== CHANGES) throw unknown("kind");
    const origin = Array.from({ length: axes }, () => input.i32());
    if (kind === CHANGES && message[message.length - input.remaining] === RESET) {
      this.#reset(readLayout(input, epoch), tick, now);
    }
    const layout = this.#layout;
    if (layout?.epoch !== epoch) return;
    if (axes !== layout.axes) throw unknown("layout");
    const ahead = (tick - this.#tick) | 0;
    if (ahead > 0) {
      [this.#tick, this.#elapsed] = [tick, this.#elapsed + ahead];
      this.#timeline.handleTick(this.#elapsed, now);
    }
    const page = { input, layout, tick, lastInput, origin, shown: this.#timeline.shownAt(now) };
    if (kind === MOVES) this.#applyMoves(page);
    else while (input.remaining > 0) this.#applyChange(page);
  }

  /** Forgets everything, as when the session has moved to another shard, whose views are numbered afresh. */
  clear() {
    this.#reset(undefined, 0, 0);
  }

  /**
   * @param {Layout | undefined} layout
   * @param {number} tick
   * @param {number} now
   */
  #reset(layout, tick, now) {
    for (const id of this.#entities.keys()) this.#despawn(id);
    [this.#layout, this.#tick, this.#elapsed, this.#lastInput] = [layout, tick, 0, 0];
    this.#timeline = this.#newTimeline(now);
    this.emit("reset");
  }

  /** @param {Page} page */
  #applyMoves(page) {
    for (let id = 0; page.input.remaining > 0; id++) {
      const gap = page.input.u8();
      id += gap === LONG_GAP ? page.input.length() : gap;
      this.#move(page, id, false);
    }
  }

  /** @param {Page} page */
  #applyChange(page) {
    const [tag, id] = [page.input.u8(), page.input.length()];
    switch (tag) {
      case SPAWN:
        return this.#spawn(page, id);
      case DESPAWN:
        return this.#despawn(id);
      case FIELDS: {
        const entity = this.#entities.get(id);
        readFields(page.input, entity?.fields ?? []);
        return entity && this.emit("fields", entity);
      }
      case REST:
        return this.#move(page, id, true);
      default:
        throw unknown("record");
    }
  }

  /**
   * @param {Page} page
   * @param {number} id
   */
  #spawn(page, id) {
    const entity = new Entity(id, page.tick, readPosition(page));
    readFields(page.input, entity.fields);
    this.#entities.set(id, entity);
    this.#trails.set(entity, new Trail(this.#sinceReset(page.tick), entity.position));
    if (id === page.layout.ownId) this.#lastInput = page.lastInput;
    this.emit("spawn", entity);
  }

  /** @param {number} id */
  #despawn(id) {
    const entity = this.#entities.get(id);
    this.#entities.delete(id);
    if (entity) this.emit("despawn", entity);
  }

  /**
   * @param {Page} page
   * @param {number} id
   * @param {boolean} resting
   */
  #move(page, id, resting) {
    const [entity, position] = [this.#entities.get(id), readPosition(page)];
    if (!entity || ((page.tick - entity.tick) | 0) <= 0) return;
    [entity.tick, entity.position] = [page.tick, position];
    this.#trails.get(entity)?.push(this.#sinceReset(page.tick), position, resting, page.shown);
    if (id === page.layout.ownId) this.#lastInput = page.lastInput;
    this.emit("move", entity);
  }

  /** @param {number} tick */
  #sinceReset(tick) {
    return this.#elapsed + ((tick - this.#tick) | 0);
  }
}

/** @param {string} what */
function unknown(what) {
  return new DecodeError(`a view message has an unknown ${what}`);
}

/**
 * @param {Reader} input
 * @param {number} epoch
 * @returns {Layout}
 */
function readLayout(input, epoch) {
  const [, axes, bits, stepsPerUnit] = [input.u8(), input.u8(), input.u8(), input.f32()];
  const isKnown = (axes === 2 || axes === 3) && bits >= 1 && bits <= 21 && stepsPerUnit > 0 && stepsPerUnit < Infinity;
  if (!isKnown) throw unknown("layout");
  return { epoch, axes, bits, stepsPerUnit, ownId: input.length() - 1 };
}

/**
 * @param {Reader} input
 * @param {Entity["fields"]} fields
 */
function readFields(input, fields) {
  // Copied, so that a field does not keep its whole message in memory.
  for (let count = input.u8(); count > 0; count--) fields[input.u8()] = input.data()?.slice();
}

/** @param {Page} page */
function readPosition({ input, layout: { axes, bits, stepsPerUnit }, origin }) {
  /** @type {Position} */
  const position = [0, 0, 0];
  // A position can take 63 bits, so they pass through a 32-bit window. The count starts below 0 to skip spare bits.
  let window = 0;
  let held = -(-(axes * bits) & 7);
  for (let axis = 0; axis < axes; axis++) {
    for (; held < bits; held += 8) window = (window << 8) | input.u8();
    held -= bits;
    const delta = (((window >>> held) - origin[axis]) << (32 - bits)) >> (32 - bits);
    position[axis] = Math.fround(Math.fround((origin[axis] + delta) | 0) / stepsPerUnit);
  }
  return position;
}
