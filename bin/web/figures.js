// Paints the people. A figure's looks follow from its name, so it is the same on every screen.

import { hash, hashName, hueOf, oval, picture } from "./pixels.js";

/** @typedef {"up" | "down" | "left" | "right"} Facing */

export const FIGURE_HEIGHT = 20;

// o outline, h hair, s skin, e eye, c cloth, d dark cloth, b belt.
const CROWN = ["...oooooo...", "..ohhhhhho..", ".ohhhhhhhho.", ".ohhhhhhhho."];
const TRUNK = [".occcccccco.", "odccccccccdo", "osdccccccdso", ".oobbbbbboo.", "..oddddddo.."];
const SIDEWAYS = [
  ...CROWN,
  ".ohhhhsssso.",
  ".ohhhssseso.",
  ".ohhsssseso.",
  "..ohssssso..",
  "..occcccco..",
  "..occddcco..",
  "..occsscco..",
  "..obbbbbbo..",
  "..oddddddo..",
];
const DRAWINGS = {
  down: [...CROWN, ".ohhsssshho.", ".ohsessesho.", ".ossessesso.", "..osssssso..", ...TRUNK],
  up: [...CROWN, ".ohhhhhhhho.", ".ohhhhhhhho.", ".ohhhhhhhho.", "..oshhhhso..", ...TRUNK],
  right: SIDEWAYS,
  left: SIDEWAYS.map((row) => [...row].reverse().join("")),
};
const HAIR = ["#3a2a26", "#6b4226", "#b5622d", "#e6c15c", "#d9d6d0", "#2b2f45"];
const SKIN = ["#ffdcb8", "#f0bf94", "#cf9466", "#96613f"];
const OUTLINE = "#241d2b";

/** @param {string} name @param {boolean} isUndead @returns {Record<string, string | undefined>} */
function palette(name, isUndead) {
  const [seed, hue] = [hashName(name), hueOf(name)];
  const cloth = { o: OUTLINE, b: "#5b3d26", c: `hsl(${hue} 62% 56%)`, d: `hsl(${hue} 55% 40%)` };
  if (isUndead) return { ...cloth, h: "#4b3f66", c: "#4b3f66", d: "#372e4d", s: "#dfe8dc", e: "#ff3b4e" };
  return { ...cloth, h: HAIR[hash(seed, 1) % HAIR.length], s: SKIN[hash(seed, 2) % SKIN.length], e: OUTLINE };
}

/**
 * Its feet are at the middle of its bottom edge.
 * @param {{ name: string, isNpc: boolean }} figure @param {Facing} facing
 * @param {number} pace 0 when both feet are down, and otherwise 1 or 2 for the one that is lifted.
 * @param {boolean} isDark
 */
export function figurePicture({ name, isNpc }, facing, pace, isDark) {
  return picture(`figure ${facing} ${pace} ${isNpc} ${isDark} ${name}`, 14, FIGURE_HEIGHT, (brush) => {
    const [colours, top] = [palette(name, isNpc && isDark), pace ? 1 : 2];
    oval(brush, "#10182844", 7, 18, 6, 2);
    for (const leg of [1, 2]) brush("#382c33", 4 * leg, 14, 2, pace === leg ? 2 : 4);
    DRAWINGS[facing].forEach((row, y) =>
      [...row].forEach((code, x) => brush(colours[code] ?? "#0000", x + 1, y + top)),
    );
    if (!isNpc) return;
    brush(OUTLINE, 0, top + 2, 14, 3);
    brush(OUTLINE, 3, top - 1, 8, 3);
    brush(isDark ? "#6d5a99" : "#efcb6b", 1, top + 3, 12, 1);
    brush(isDark ? "#6d5a99" : "#efcb6b", 4, top, 6, 3);
    brush("#b5482f", 4, top + 2, 6, 1);
  });
}
