// Paints the ground. A tile's picture depends on its cover, its four neighbours and a little chance.

import { Cover } from "./atlas.js";
import { TILE_PIXELS as SIDE, hash, oval, picture } from "./pixels.js";

/** @typedef {import("./pixels.js").Brush} Brush */
/** @typedef {{ brush: Brush, roll: (below: number) => number, around: number[], colours: typeof DAY }} Job */

// Each is the plain colour, a darker one and a lighter one.
const DAY = {
  grass: ["#6db356", "#5ca24c", "#83c566"],
  road: ["#d9bb84", "#c4a36e", "#e8cf9e"],
  floor: ["#bdb5a3", "#a39b8b", "#cbc4b3"],
  wall: ["#8d93a0", "#5d6270", "#aab0bb"],
  water: ["#4aa3d8", "#3884bd", "#b5e6f7"],
};
const DARK = {
  ...DAY,
  road: ["#8c2f3d", "#7a2735", "#9c3947"],
  floor: ["#7b7590", "#655f79", "#8a849f"],
  wall: ["#1c1a28", "#4a4266", "#332f48"],
  water: ["#2f9c7c", "#1f6e5c", "#9af5c8"],
};
const PETALS = ["#fff6e0", "#ffd95a", "#ff9db8", "#c9b3ff"];
const VARIANTS = 12;

/** North, south, west and east. */
const SIDES = [
  [0, -1],
  [0, 1],
  [-1, 0],
  [1, 0],
];

/** @param {number} cover */
const isGreen = (cover) => cover <= Cover.FLOWERS || cover === Cover.TREE;

/** Paints part of one side. @param {Brush} brush @param {string} colour @param {number} side @param {number} depth */
function rim(brush, colour, side, depth, from = 0, length = SIDE) {
  const inset = side % 2 ? SIDE - depth : 0;
  if (side < 2) brush(colour, from, inset, length, depth);
  else brush(colour, inset, from, depth, length);
}

/** Lets the grass of the neighbours creep in. @param {Job} job */
function fringe({ brush, roll, around, colours: { grass } }) {
  const green = around.map(isGreen);
  green.forEach((creeps, side) => {
    for (let along = 0; creeps && along < SIDE; along += 2)
      rim(brush, grass[roll(4) ? 0 : 1], side, 1 + roll(2), along, 2);
  });
  for (const [side, beside] of [
    [0, 2],
    [0, 3],
    [1, 2],
    [1, 3],
  ].filter((pair) => pair.every((side) => green[side]))) {
    for (const [depth, length] of [
      [3, 7],
      [5, 5],
      [7, 3],
    ])
      rim(brush, grass[0], side, depth, beside === 2 ? 0 : SIDE - length, length);
  }
}

/** @param {Job} job */
function grass({ brush, roll, colours: { grass } }) {
  brush(grass[0], 0, 0, SIDE, SIDE);
  for (let tuft = roll(4); tuft >= 0; tuft--) {
    const [x, y, colour] = [roll(13), roll(13), grass[1 + roll(2)]];
    brush(colour, x, y, 1, 2);
    brush(colour, x + 2, y + roll(2), 1, 2);
    brush(colour, x + 1, y + 2);
  }
}

/** @param {Job} job */
function flowers(job) {
  const { brush, roll, colours } = job;
  grass(job);
  const petal = PETALS[roll(PETALS.length)];
  for (const [x, y] of [
    [1 + roll(3), 1 + roll(3)],
    [9 + roll(3), 3 + roll(3)],
    [4 + roll(4), 9 + roll(2)],
  ]) {
    brush(colours.grass[1], x + 1, y + 3, 1, 2);
    brush(petal, x, y + 1, 3, 1);
    brush(petal, x + 1, y, 1, 3);
    brush("#e89a2e", x + 1, y + 1);
  }
}

/** @param {Job} job */
function road(job) {
  const { brush, roll, colours } = job;
  brush(colours.road[0], 0, 0, SIDE, SIDE);
  for (let pebble = 0; pebble < 6; pebble++) brush(colours.road[1 + roll(2)], roll(14), roll(15), 1 + roll(2));
  fringe(job);
}

/** @param {Job} job */
function floor({ brush, roll, colours: { floor } }) {
  brush(floor[1], 0, 0, SIDE, SIDE);
  for (const [x, y] of [
    [0, 0],
    [8, 0],
    [-4, 8],
    [4, 8],
    [12, 8],
  ]) {
    brush(floor[0], x, y, 7, 7);
    brush(floor[2], x, y, 7, y === 0 && roll(4) === 0 ? 7 : 1);
  }
  brush(floor[1], roll(14), roll(14), 2);
}

/** Seen from above, with its face showing where it ends to the south. @param {Job} job */
function wall({ brush, roll, around, colours: { wall } }) {
  brush(wall[0], 0, 0, SIDE, SIDE);
  for (let chip = 0; chip < 3; chip++) brush(wall[2], roll(13), roll(14), 2 + roll(2));
  const ends = around.map((cover) => cover !== Cover.WALL && cover < Cover.UNKNOWN);
  ends.forEach((isEnd, side) => isEnd && rim(brush, wall[2], side, 2));
  if (ends[1]) {
    brush(wall[2], 0, 5, SIDE, 1);
    brush(wall[1], 0, 6, SIDE, 10);
    for (const course of [0, 1, 2]) {
      brush("#00000038", 0, 8 + 3 * course, SIDE, 1);
      for (const x of [2, 10]) brush("#00000038", x + 4 * (course % 2), 6 + 3 * course, 1, 2);
    }
  }
  ends.forEach((isEnd, side) => isEnd && rim(brush, "#1c1a2899", side, 1));
}

/** @param {Job} job */
function water(job) {
  const { brush, roll, around, colours } = job;
  brush(colours.water[0], 0, 0, SIDE, SIDE);
  around.forEach((cover, side) => cover !== Cover.WATER && rim(brush, colours.water[side ? 2 : 1], side, side ? 3 : 6));
  brush(colours.water[1], roll(10), 5 + roll(7), 4);
  if (roll(2)) brush(colours.water[2], 3 + roll(8), 6 + roll(6), 3);
  fringe(job);
}

/** By cover. A tree stands on grass. */
const PAINTERS = [grass, flowers, road, floor, wall, grass, water];

/**
 * @param {import("./atlas.js").Atlas} atlas @param {number} column @param {number} row @param {boolean} isDark
 * @param {number} now
 */
export function tilePicture(atlas, column, row, isDark, now) {
  const found = atlas.cover(column, row);
  const cover = found === Cover.BEYOND ? (isDark ? Cover.WALL : Cover.GRASS) : found;
  if (!PAINTERS[cover]) return undefined;
  const around = SIDES.map(([x, y]) => atlas.cover(column + x, row + y));
  const ripple = cover === Cover.WATER ? Math.floor(now / 900 + column / 3 + row / 5) : 0;
  const variant = (hash(column, row) + ripple) % VARIANTS;
  const shades = [0, 2].filter((side) => around[side] === Cover.WALL && cover !== Cover.WALL);
  const name = `${cover} ${variant} ${isDark} ${isGreen(cover) ? shades : around}`;
  return picture(name, SIDE, SIDE, (brush) => {
    let rolls = 0;
    PAINTERS[cover]({ brush, around, colours: isDark ? DARK : DAY, roll: (below) => hash(variant, rolls++) % below });
    for (const side of shades) rim(brush, "#10203030", side, side ? 3 : 4);
  });
}

/** Its trunk stands at the middle of its bottom edge. @param {number} column @param {number} row */
export function treePicture(column, row) {
  const variant = hash(row, column) % 6;
  return picture(`tree ${variant}`, 26, 32, (brush) => {
    const hue = [128, 118, 140, 105, 132, 92][variant];
    /** @param {number} step */
    const leaf = (step) => `hsl(${hue - 7 * step} 44% ${19 + 9 * step}%)`;
    oval(brush, "#10301c44", 14, 29, 10, 3);
    brush("#4e3424", 10, 20, 6, 10);
    brush("#7a5235", 11, 20, 3, 9);
    for (const step of [0, 1, 2]) {
      for (const [x, y, size] of [
        [13, 9, 9],
        [8, 16, 7],
        [18, 16, 7],
      ]) {
        oval(brush, leaf(step), x - (step >> 1), y - (step & 2), size - [0, 1, 3][step]);
      }
    }
    for (let spot = 0; spot < 9; spot++)
      brush(leaf(3), 5 + (hash(variant, spot) % 13), 4 + (hash(spot, variant) % 13), 2);
  });
}
