// What the tiles and the figures are painted with. The art is made here, at 16 pixels to a tile.

export const TILE_PIXELS = 16;

/** @typedef {(colour: string, x: number, y: number, width?: number, height?: number) => void} Brush */

const KEPT_MAX = 4000;
/** @type {Map<string, HTMLCanvasElement>} */
const kept = new Map();

/** @param {HTMLCanvasElement} canvas */
export const contextOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * The picture of this name, which is painted the first time.
 * @param {string} name @param {number} width @param {number} height @param {(brush: Brush) => void} paint
 */
export function picture(name, width, height, paint) {
  const known = kept.get(name);
  if (known) return known;
  if (kept.size >= KEPT_MAX) kept.clear();
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = contextOf(canvas);
  paint((colour, x, y, width = 1, height = 1) => {
    context.fillStyle = colour;
    context.fillRect(x, y, width, height);
  });
  kept.set(name, canvas);
  return canvas;
}

/** @param {Brush} brush @param {string} colour @param {number} x @param {number} y @param {number} across @param {number} [down] */
export function oval(brush, colour, x, y, across, down = across) {
  for (let row = -down; row < down; row++) {
    const half = Math.round(across * Math.sqrt(1 - ((row + 0.5) / down) ** 2));
    brush(colour, x - half, y + row, 2 * half);
  }
}

/** A number that looks random, and is always the same for these two. @param {number} one @param {number} other */
export function hash(one, other) {
  let mixed = Math.imul(one + 1, 0x9e3779b1) ^ Math.imul(other + 7, 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d);
  return (mixed ^ (mixed >>> 13)) >>> 0;
}

/** @param {string} name */
export const hashName = (name) => [...name].reduce((sum, letter) => hash(sum, letter.codePointAt(0) ?? 0), 0);

/** The hue of a player's clothes, and of its name in the chat. @param {string} name */
export const hueOf = (name) => (hashName(name) % 18) * 20;
