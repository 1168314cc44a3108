// The ground of one map, which is asked of the shard block by block as the player comes near.

/** @typedef {[number, number]} Point */
/** @typedef {Extract<import("./messages.js").Reply, { type: "Chart" }>["value"]} Chart */

/** A tile's side, in units. */
export const TILE = 8;
export const Cover = { GRASS: 0, FLOWERS: 1, ROAD: 2, FLOOR: 3, WALL: 4, TREE: 5, WATER: 6, UNKNOWN: 7, BEYOND: 8 };

const SIDE = 32;
/** Blocks are fetched this many tiles ahead, which is farther than the screen shows. */
const AHEAD = 24;
const SEARCHED_MAX = 3000;
const STEPS = [
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
  [1, 1],
  [1, -1],
  [-1, 1],
  [-1, -1],
];

/** @param {number} column @param {number} row */
const key = (column, row) => row * 8192 + column;

/** @param {number[]} point @returns {Point} */
export const tileAt = ([x, y]) => [Math.floor(x / TILE), Math.floor(y / TILE)];

export class Atlas {
  /** @type {Map<number, Chart | null>} Null while the answer is awaited. */
  #blocks = new Map();
  /** @type {Map<number, { column: number, row: number, map: number }>} */
  portals = new Map();
  size = [Infinity, Infinity];

  /** The blocks around a point that have not been asked for, and now count as asked for. @param {number[]} point */
  takeMissing(point) {
    const [[left, right], [top, bottom]] = tileAt(point).map((tile, axis) =>
      [Math.max(tile - AHEAD, 0), Math.min(tile + AHEAD, this.size[axis] - 1)].map((end) => Math.floor(end / SIDE)),
    );
    /** @type {Point[]} */
    const missing = [];
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) if (!this.#blocks.has(key(x, y))) missing.push([x, y]);
    }
    for (const block of missing) this.#blocks.set(key(...block), null);
    return missing;
  }

  /** @param {Chart} chart */
  learn(chart) {
    const [x, y] = chart.block;
    this.size = chart.size;
    this.#blocks.set(key(x, y), chart);
    for (const [index, map] of chart.portals) {
      const [column, row] = [x * SIDE + (index % SIDE), y * SIDE + Math.floor(index / SIDE)];
      this.portals.set(key(column, row), { column, row, map });
    }
  }

  /** @param {number} column @param {number} row */
  cover(column, row) {
    if (column < 0 || row < 0 || column >= this.size[0] || row >= this.size[1]) return Cover.BEYOND;
    const chart = this.#blocks.get(key(Math.floor(column / SIDE), Math.floor(row / SIDE)));
    return chart?.tiles[(row % SIDE) * SIDE + (column % SIDE)] ?? Cover.UNKNOWN;
  }

  /** @param {number} column @param {number} row */
  blocks(column, row) {
    return this.cover(column, row) >= Cover.WALL;
  }

  /** The map that a tile leads to, if any. @param {number} column @param {number} row */
  portal(column, row) {
    return this.portals.get(key(column, row))?.map;
  }

  /**
   * The centres of the tiles on the way to a point, or to the nearest place that can be reached. It crosses no portal.
   * @param {Point} from @param {Point} to @returns {Point[]}
   */
  route(from, to) {
    /** @typedef {{ x: number, y: number, before?: Node }} Node */
    const [[x, y], goal] = [tileAt(from), tileAt(to)];
    /** @type {Node[]} */
    const nodes = [{ x, y }];
    const seen = new Set([key(x, y)]);
    /** @param {Node} node */
    const left = (node) => Math.hypot(node.x - goal[0], node.y - goal[1]);
    let best = nodes[0];
    for (const node of nodes) {
      if (left(node) < left(best)) best = node;
      if (left(best) === 0 || nodes.length > SEARCHED_MAX) break;
      if (node.before && this.portal(node.x, node.y) !== undefined) continue;
      for (const [x, y] of STEPS.map(([across, down]) => [node.x + across, node.y + down])) {
        if (seen.has(key(x, y)) || this.blocks(x, y) || this.blocks(x, node.y) || this.blocks(node.x, y)) continue;
        seen.add(key(x, y));
        nodes.push({ x, y, before: node });
      }
    }
    /** @type {Point[]} */
    const way = [];
    for (let node = best; node.before; node = node.before) way.unshift([(node.x + 0.5) * TILE, (node.y + 0.5) * TILE]);
    return way;
  }
}
