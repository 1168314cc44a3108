// The panels around the canvas: the place, the state of the link, its meters, and who is near.

import { byId, make, show } from "./dom.js";
import { FIELD, hasGround, placeName } from "./places.js";

/** @typedef {import("./session.js").Session} Session */

const NEARBY_MAX = 6;
/** Bandwidth is the average over this many refreshes. */
const SAMPLES = 8;

/** @param {number} bytesPerSec */
const rate = (bytesPerSec) =>
  bytesPerSec < 1000 ? `${Math.round(bytesPerSec)} B/s` : `${(bytesPerSec / 1000).toFixed(1)} kB/s`;

export class Hud {
  /** @type {{ now: number, down: number, up: number }[]} */
  #samples = [];
  #chat;

  /** @param {import("./chat.js").Chat} chat @param {(name: string) => void} pick */
  constructor(chat, pick) {
    this.#chat = chat;
    byId("nearby").addEventListener("click", ({ target }) => {
      if (target instanceof HTMLButtonElement) pick(target.textContent ?? "");
    });
  }

  /** @param {Session} session */
  follow(session) {
    const { client } = session;
    /** @param {string} state @param {string} banner */
    const enter = (state, banner) => {
      document.body.dataset.state = state;
      show("banner", banner);
    };
    this.#samples = [];
    show("me", session.name);
    byId("account").className = session.isRegistered ? "" : "main";
    show("account", session.isRegistered ? "Switch" : "Sign in");
    enter("connecting", "Connecting…");
    client.on("dropped", () => enter("dropped", "Reconnecting… Your place is kept."));
    client.on("close", () => enter("closed", ""));
    client.on("resumed", () => {
      enter("open", "");
      this.#chat.notice("Reconnected.");
    });
    client.on("moved", (url) => this.#chat.notice(`You are now on the shard at ${new URL(url).host}.`));
    client.on("message", (reply) => {
      if (reply.type === "Queued") enter("queued", `The shard is full. You are number ${reply.place} in the queue.`);
      if (reply.type === "Refused" && session.map !== undefined) this.#chat.notice(`Refused: ${reply.value}.`);
      if (reply.type === "Notice") this.#chat.notice(reply.value);
      if (reply.type !== "Welcome") return;
      enter("open", "");
      show("place", placeName(reply.map));
      byId("plaza").hidden = hasGround(reply.map);
      byId("home").hidden = reply.map === FIELD;
    });
  }

  /** @param {Session} session @param {number} now */
  refresh(session, now) {
    const { client, walker } = session;
    const latest = { now, down: client.bytesReceived, up: client.bytesSent };
    this.#samples = [...this.#samples, latest].slice(-SAMPLES);
    const first = this.#samples[0];
    const secs = (now - first.now) / 1000 || 1;
    show("down", rate((latest.down - first.down) / secs));
    show("up", rate((latest.up - first.up) / secs));
    show(
      "ping",
      client.state === "open" && client.roundTrip !== undefined ? `${Math.round(client.roundTrip)} ms` : "–",
    );
    show("position", walker.at?.map(Math.round).join(", ") ?? "");
    const others = session.figures(now).filter((figure) => !figure.isOwn);
    show("count", String(others.length));
    this.#list(others.filter((figure) => !figure.isNpc).slice(0, NEARBY_MAX));
  }

  /** The list holds still while it is being used. @param {import("./session.js").Figure[]} players */
  #list(players) {
    const list = byId("nearby");
    if ((list.matches(":hover") && matchMedia("(hover: hover)").matches) || list.querySelector(":focus-visible"))
      return;
    const items = players
      .sort((one, other) => one.name.localeCompare(other.name))
      .map(({ name, at }) => {
        const [item, button] = [make("li", ""), make("button", "", name)];
        button.title = `At ${at.map(Math.round).join(", ")}. Click to give gold.`;
        item.append(button);
        return item;
      });
    list.replaceChildren(...items);
  }
}
