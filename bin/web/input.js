// The keys that are held, and where a finger or the mouse is pressing.

/** @type {Record<string, number[] | undefined>} By place on the keyboard, whatever its layout. */
const HEADINGS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  KeyA: [-1, 0],
  KeyD: [1, 0],
  KeyW: [0, -1],
  KeyS: [0, 1],
};

export class Input {
  /** @type {Set<string>} */
  #held = new Set();
  /** @type {import("./atlas.js").Point | undefined} */
  #pointer;
  #isPressing = false;

  /** @param {HTMLElement} stage @param {HTMLInputElement} chat */
  constructor(stage, chat) {
    addEventListener("keydown", (event) => this.#handleKey(event, chat));
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    addEventListener("blur", () => this.#held.clear());
    stage.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      chat.blur();
      stage.setPointerCapture(event.pointerId);
      [this.#pointer, this.#isPressing] = [[event.clientX, event.clientY], true];
    });
    stage.addEventListener("pointermove", (event) => {
      if (this.#isPressing) this.#pointer = [event.clientX, event.clientY];
    });
    for (const end of ["pointerup", "pointercancel"]) stage.addEventListener(end, () => (this.#isPressing = false));
  }

  /** @param {KeyboardEvent} event @param {HTMLInputElement} chat */
  #handleKey(event, chat) {
    if (event.key === "Escape") chat.blur();
    const target = event.target instanceof Element ? event.target : document.body;
    if (target.closest("input, dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (HEADINGS[event.code]) this.#held.add(event.code);
    else if (event.key === "Enter" && !target.closest("button")) chat.focus();
    else return;
    event.preventDefault();
  }

  /** @returns {import("./atlas.js").Point} */
  heading() {
    /** @param {number} axis */
    const along = (axis) => Math.sign([...this.#held].reduce((sum, code) => sum + (HEADINGS[code]?.[axis] ?? 0), 0));
    return [along(0), along(1)];
  }

  /** Where on the screen the player is pressing. A tap is given once, however brief it was. */
  takePress() {
    const pointer = this.#pointer;
    if (!this.#isPressing) this.#pointer = undefined;
    return pointer;
  }
}
