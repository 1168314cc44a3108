// Writes over the scene: names and speech bubbles, each left out if an earlier one has its place.

const FAMILY = "system-ui, sans-serif";
const BUBBLE_WIDTH_MAX = 170;
const BUBBLE_LINES_MAX = 4;
const LINE_HEIGHT = 16;

/** One frame's labels, in CSS pixels. */
export class Labels {
  /** @type {number[][]} */
  #taken = [];
  #context;

  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    this.#context = Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  }

  /** @param {number} x @param {number} bottom @param {number} width @param {number} height */
  #take(x, bottom, width, height) {
    const [left, right, top] = [x - width / 2, x + width / 2, bottom - height];
    if (this.#taken.some((box) => left < box[1] && right > box[0] && top < box[3] && bottom > box[2])) return false;
    this.#taken.push([left, right, top, bottom]);
    return true;
  }

  /** @param {string} text @param {number[]} foot @param {string} colour */
  name(text, [x, y], colour) {
    const context = this.#context;
    context.font = `600 11px ${FAMILY}`;
    if (!this.#take(x, y, context.measureText(text).width + 6, 14)) return;
    Object.assign(context, { lineWidth: 3, strokeStyle: "#141a22d0", fillStyle: colour });
    context.strokeText(text, x, y - 7);
    context.fillText(text, x, y - 7);
  }

  /** @param {string} text @param {number[]} foot */
  bubble(text, [x, y]) {
    const context = this.#context;
    context.font = `13px ${FAMILY}`;
    const lines = this.#wrap(text);
    const width = Math.min(BUBBLE_WIDTH_MAX, Math.max(...lines.map((line) => context.measureText(line).width))) + 18;
    const height = lines.length * LINE_HEIGHT + 10;
    if (!this.#take(x, y, width, height + 6)) return;
    const top = y - 6 - height;
    context.beginPath();
    context.roundRect(x - width / 2, top, width, height, 9);
    context.moveTo(x - 6, y - 7);
    context.lineTo(x + 6, y - 7);
    context.lineTo(x, y);
    context.closePath();
    Object.assign(context, { lineWidth: 3, strokeStyle: "#241d2b", fillStyle: "#fffdf5" });
    context.stroke();
    context.fill();
    context.fillStyle = "#241d2b";
    lines.forEach((line, index) =>
      context.fillText(line, x, top + 5.5 + (index + 0.5) * LINE_HEIGHT, BUBBLE_WIDTH_MAX),
    );
  }

  /** @param {string} text */
  #wrap(text) {
    const lines = [""];
    for (const word of text.match(/\S{1,20}\s*/gu) ?? []) {
      const line = lines[lines.length - 1];
      if (!line || this.#context.measureText(line + word).width <= BUBBLE_WIDTH_MAX) lines[lines.length - 1] += word;
      else lines.push(word);
    }
    if (lines.length > BUBBLE_LINES_MAX) lines[BUBBLE_LINES_MAX - 1] += "…";
    return lines.slice(0, BUBBLE_LINES_MAX).map((line) => line.trimEnd());
  }
}
