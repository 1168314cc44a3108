// Draws one frame of the world on the canvas, around the player.

import { Cover, TILE, tileAt } from "./atlas.js";
import { FIGURE_HEIGHT, figurePicture } from "./figures.js";
import { Labels } from "./labels.js";
import { TILE_PIXELS, contextOf, hash } from "./pixels.js";
import { DUNGEON, placeName } from "./places.js";
import { tilePicture, treePicture } from "./tiles.js";

/** @typedef {import("./atlas.js").Point} Point */
/** @typedef {import("./session.js").Figure} Figure */
/** @typedef {import("./session.js").Session} Session */
/** @typedef {{ picture: HTMLCanvasElement, at: number[], alpha: number }} Sprite */

/** The shard tells of nobody beyond this, so figures fade as they near it. */
const VIEW_RADIUS = 100;
const FADE_UNITS = 8;
/** How much of the world the window's longer side shows. */
const WINDOW_UNITS = 215;
const NAMES_MAX = 45;
const PIXEL = TILE / TILE_PIXELS;

export class Stage {
  #canvas;
  #context;
  /** Canvas pixels to a CSS pixel. */
  #density = 1;
  /** Canvas pixels to a unit. Each pixel of the art takes a whole number of them. */
  #scale = 1;
  /** Where the world's origin is on the canvas. */
  #origin = [0, 0];
  /** @type {WeakMap<object, { at: number[], facing: import("./figures.js").Facing, movedAt: number }>} */
  #gaits = new WeakMap();

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#canvas = canvas;
    this.#context = contextOf(canvas);
  }

  /** The place under a point of the window. @param {number[]} point @returns {Point} */
  toWorld(point) {
    const [x, y] = point.map((axis, index) => (axis * this.#density - this.#origin[index]) / this.#scale);
    return [x, y];
  }

  /** @param {number[]} place */
  #toCanvas(place) {
    return place.map((axis, index) => this.#origin[index] + Math.round(axis * this.#scale));
  }

  /** @param {Session} session @param {(name: string) => string | undefined} speech @param {number} now */
  draw(session, speech, now) {
    const { at, route } = session.walker;
    this.#fit(at ?? [0, 0]);
    if (!at) return;
    const isDark = session.map === DUNGEON;
    const figures = session.figures(now);
    const trees = this.#drawGround(session.atlas, isDark, now);
    for (const portal of session.atlas.portals.values()) this.#drawPortal(portal, now);
    for (const goal of route.slice(-1)) this.#drawRing(goal, "#ffffffc0", 2.5 + Math.sin(now / 150) / 2);
    this.#drawRing(at, "#ffd76a", 4);
    const sprites = [...trees, ...figures.map((figure) => this.#sprite(figure, isDark, now))];
    for (const sprite of sprites.sort((one, other) => one.at[1] - other.at[1])) this.#drawSprite(sprite);
    this.#drawLight(at, isDark, now);
    this.#drawLabels(session.atlas, figures, speech);
  }

  /** Sizes the canvas to the window, centres it on a place, and clears it. @param {number[]} centre */
  #fit(centre) {
    const canvas = this.#canvas;
    this.#density = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * this.#density));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const wanted = Math.max(Math.max(width, height) / WINDOW_UNITS, 4.5 * this.#density);
    this.#scale = Math.round(wanted * PIXEL) / PIXEL;
    this.#origin = [width, height].map((side, axis) => Math.round(side / 2 - centre[axis] * this.#scale));
    this.#context.resetTransform();
    Object.assign(this.#context, { imageSmoothingEnabled: false, globalAlpha: 1, fillStyle: "#1b2530" });
    this.#context.fillRect(0, 0, width, height);
  }

  /** Gives the trees, which stand among the figures. @param {Session["atlas"]} atlas @param {boolean} isDark @param {number} now */
  #drawGround(atlas, isDark, now) {
    const [left, top] = tileAt(this.toWorld([0, 0]));
    const [right, bottom] = tileAt(this.toWorld([this.#canvas.clientWidth, this.#canvas.clientHeight]));
    const side = TILE * this.#scale;
    /** @type {Sprite[]} */
    const trees = [];
    for (let row = top; row <= bottom + 1; row++) {
      for (let column = left - 1; column <= right + 1; column++) {
        const [picture, cover] = [tilePicture(atlas, column, row, isDark, now), atlas.cover(column, row)];
        if (picture)
          this.#context.drawImage(picture, this.#origin[0] + column * side, this.#origin[1] + row * side, side, side);
        if (cover === Cover.TREE || (cover === Cover.BEYOND && !isDark)) {
          const at = [(column + 0.5) * TILE + (hash(column, row) % 3) - 1, (row + 0.8) * TILE];
          trees.push({ picture: treePicture(column, row), at, alpha: 1 });
        }
      }
    }
    return trees;
  }

  /** @param {{ column: number, row: number }} portal @param {number} now */
  #drawPortal({ column, row }, now) {
    const [context, side] = [this.#context, TILE * this.#scale];
    const [x, y] = this.#toCanvas([(column + 0.5) * TILE, (row + 0.5) * TILE]);
    if (Math.abs(x) > 2 * this.#canvas.width || Math.abs(y) > 2 * this.#canvas.height) return;
    context.fillStyle = "#5a35c8";
    context.fillRect(x - side / 2, y - side / 2, side, side);
    const glow = context.createRadialGradient(x, y, 0, x, y, side * (1.3 + Math.sin(now / 400) / 8));
    glow.addColorStop(0, "#d9c2ffd0");
    glow.addColorStop(0.4, "#9a6bff70");
    glow.addColorStop(1, "#9a6bff00");
    context.fillStyle = glow;
    context.fillRect(x - 2 * side, y - 2 * side, 4 * side, 4 * side);
    for (let spark = 0; spark < 7; spark++) {
      const seed = hash(column + row * 64, spark);
      const [age, size] = [((now + (seed % 1800)) % 1800) / 1800, this.#scale * PIXEL];
      context.fillStyle = `rgb(255 255 255 / ${1 - age})`;
      context.fillRect(x + ((seed % 97) / 97 - 0.5) * side, y + (0.4 - 1.4 * age) * side, size, size);
    }
  }

  /** @param {number[]} place @param {string} colour @param {number} radius */
  #drawRing(place, colour, radius) {
    const [x, y] = this.#toCanvas(place);
    Object.assign(this.#context, { strokeStyle: colour, lineWidth: this.#scale * PIXEL });
    this.#context.beginPath();
    this.#context.ellipse(x, y, radius * this.#scale, (radius * this.#scale) / 2, 0, 0, 2 * Math.PI);
    this.#context.stroke();
  }

  /** A figure faces the way that it last went. @param {Figure} figure @param {boolean} isDark @param {number} now */
  #sprite(figure, isDark, now) {
    const { entity, at, distance } = figure;
    const gait = this.#gaits.get(entity) ?? { at, facing: "down", movedAt: -Infinity };
    const [across, down] = [at[0] - gait.at[0], at[1] - gait.at[1]];
    if (Math.hypot(across, down) > 0.1) {
      const isLevel = Math.abs(across) > 0.8 * Math.abs(down);
      gait.facing = isLevel ? (across > 0 ? "right" : "left") : down > 0 ? "down" : "up";
      Object.assign(gait, { at, movedAt: now });
    }
    this.#gaits.set(entity, gait);
    const pace = now - gait.movedAt < 150 ? [1, 0, 2, 0][Math.floor(now / 140 + entity.id) % 4] : 0;
    const alpha = Math.max(0, Math.min(1, (VIEW_RADIUS - distance) / FADE_UNITS));
    return { picture: figurePicture(figure, gait.facing, pace, isDark), at, alpha };
  }

  /** @param {Sprite} sprite */
  #drawSprite({ picture, at, alpha }) {
    const [x, y] = this.#toCanvas([at[0], at[1] + 1]);
    const [width, height] = [picture.width, picture.height].map((side) => side * PIXEL * this.#scale);
    this.#context.globalAlpha = alpha;
    this.#context.drawImage(picture, x - width / 2, y - height, width, height);
    this.#context.globalAlpha = 1;
  }

  /** Dusk where the view ends, or a torch in the dungeon. @param {number[]} at @param {boolean} isDark @param {number} now */
  #drawLight(at, isDark, now) {
    const [x, y] = this.#toCanvas(at);
    const reach = isDark ? VIEW_RADIUS + 2 * Math.sin(now / 170) : 1.3 * VIEW_RADIUS;
    const light = this.#context.createRadialGradient(x, y, 0, x, y, reach * this.#scale);
    light.addColorStop(0, isDark ? "#ffb05024" : "#0c1c2c00");
    light.addColorStop(isDark ? 0.4 : 0.55, isDark ? "#30182028" : "#0c1c2c00");
    light.addColorStop(1, isDark ? "#07050fd0" : "#0c1c2c88");
    this.#context.fillStyle = light;
    this.#context.fillRect(0, 0, this.#canvas.width, this.#canvas.height);
  }

  /** @param {Session["atlas"]} atlas @param {Figure[]} figures @param {(name: string) => string | undefined} speech */
  #drawLabels(atlas, figures, speech) {
    this.#context.scale(this.#density, this.#density);
    const labels = new Labels(this.#context);
    /** @param {number[]} at @param {number} units @param {number} [pixels] */
    const above = ([x, y], units, pixels = 0) =>
      this.#toCanvas([x, y - units]).map((axis, index) => axis / this.#density - index * pixels);
    const head = (FIGURE_HEIGHT - 2) * PIXEL;
    const seen = figures.filter((figure) => figure.distance < VIEW_RADIUS - FADE_UNITS / 2);
    for (const { name, at, isNpc } of seen) {
      const text = isNpc ? undefined : speech(name);
      if (text) labels.bubble(text, above(at, head, 15));
    }
    for (const { column, row, map } of atlas.portals.values()) {
      if (atlas.portal(column - 1, row) === map || atlas.portal(column, row - 1) === map) continue;
      let width = 1;
      while (atlas.portal(column + width, row) === map) width++;
      labels.name(placeName(map), above([(column + width / 2) * TILE, row * TILE], 1), "#e3d2ff");
    }
    const named = seen.filter((figure, rank) => rank < NAMES_MAX || figure.isNpc || speech(figure.name));
    for (const { name, at, isNpc, isOwn } of named) {
      labels.name(name, above(at, head), isOwn ? "#ffd76a" : isNpc ? "#9fe8ff" : "#ffffff");
    }
  }
}
