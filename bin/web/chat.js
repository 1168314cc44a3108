// The chat: its log, the line that the player types, and what each speaker's bubble holds.

import { byId, inputById, make, onSubmit } from "./dom.js";
import { hueOf } from "./pixels.js";

const LINES_MAX = 200;
/** Other clients can send far longer lines than this page does. */
const LINE_BYTES_MAX = 800;
const NAMES_MAX = 5000;
const BUBBLE_MS = 7000;
const NARRATOR = 0;

/** @param {Uint8Array} bytes */
const textOf = (bytes) => new TextDecoder().decode(bytes.subarray(0, LINE_BYTES_MAX));

/** @param {HTMLElement} who @param {string} name */
function sign(who, name) {
  delete who.dataset.number;
  who.textContent = name;
  who.style.color = `hsl(${hueOf(name)} 80% 78%)`;
}

export class Chat {
  #log = byId("log");
  /** @type {Map<number, string>} */
  #names = new Map();
  /** @type {{ from: number, text: string, until: number }[]} The newest first. */
  #bubbles = [];
  /** @type {import("./session.js").Session["client"] | undefined} */
  #client;

  constructor() {
    const line = inputById("line");
    onSubmit("say", () => {
      const text = line.value.trim();
      if (text && !this.#client?.send({ type: "Say", value: new TextEncoder().encode(text) })) return;
      line.value = "";
      line.blur();
    });
  }

  /** @param {import("./session.js").Session} session */
  follow({ client, name }) {
    this.#client = client;
    this.#forgetNumbers();
    client.on("moved", () => this.#forgetNumbers());
    client.on("message", (reply) => {
      if (reply.type === "Welcome") this.#learn(reply.number, name);
      else if (reply.type === "Named") this.#learn(reply.number, reply.name);
      else if (reply.type === "Said" || reply.type === "Emoted") this.#hear(reply.from, textOf(reply.text));
      else if (reply.type === "Whispered") this.#quote("whisper", reply.from, textOf(reply.text));
    });
  }

  /** Numbers mean nothing on another shard, or on one that may have restarted. */
  #forgetNumbers() {
    [this.#names, this.#bubbles] = [new Map(), []];
    for (const who of this.#log.querySelectorAll("[data-number]")) who.removeAttribute("data-number");
  }

  /** A line from the game itself. @param {string} text */
  notice(text) {
    this.#add(make("li", "notice", text));
  }

  /** What is in a player's bubble, if anything. @param {string} name @param {number} now */
  speech(name, now) {
    return this.#bubbles.find(({ from, until }) => until > now && this.#names.get(from) === name)?.text;
  }

  /** A line comes with its speaker's number, so a stranger's name is filled in later. @param {number} from @param {string} text */
  #hear(from, text) {
    if (from === NARRATOR) return this.notice(text);
    const [name, now] = [this.#names.get(from), performance.now()];
    const who = this.#quote("said", name ?? `Player ${from}`, text);
    const isNew = !this.#bubbles.some((bubble) => bubble.from === from && bubble.until > now);
    const others = this.#bubbles.filter((bubble) => bubble.from !== from && bubble.until > now);
    this.#bubbles = [{ from, text, until: now + BUBBLE_MS }, ...others].slice(0, LINES_MAX);
    if (name !== undefined) return;
    who.dataset.number = String(from);
    if (isNew) this.#client?.send({ type: "Who", number: from });
  }

  /** @param {number} number @param {string} name */
  #learn(number, name) {
    if (this.#names.size >= NAMES_MAX) this.#names.clear();
    this.#names.set(number, name);
    const isAtEnd = this.#isAtEnd();
    for (const who of this.#log.querySelectorAll(`[data-number="${number}"]`))
      sign(/** @type {HTMLElement} */ (who), name);
    if (isAtEnd) this.#log.scrollTop = this.#log.scrollHeight;
  }

  /** @param {string} kind @param {string} name @param {string} text */
  #quote(kind, name, text) {
    const [line, who] = [make("li", kind), make("bdi", "who")];
    sign(who, name);
    line.append(who, make("bdi", "text", text));
    this.#add(line);
    return who;
  }

  #isAtEnd() {
    return this.#log.scrollHeight - this.#log.scrollTop - this.#log.clientHeight < 30;
  }

  /** @param {HTMLElement} line */
  #add(line) {
    const isAtEnd = this.#isAtEnd();
    this.#log.append(line);
    if (this.#log.childElementCount > LINES_MAX) this.#log.firstElementChild?.remove();
    if (isAtEnd) this.#log.scrollTop = this.#log.scrollHeight;
  }
}
