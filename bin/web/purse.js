// A registered player's gold, and the form that gives it away.

import { byId, dialogById, inputById, onSubmit, show } from "./dom.js";

/** The shard does not announce a gift, so the page asks. */
const ASK_EVERY_MS = 3000;

/** @param {bigint} amount */
const gold = (amount) => `${amount.toLocaleString("en")} gold`;

export class Purse {
  /** @type {import("./session.js").Session | undefined} */
  #session;
  #chat;

  /** @param {import("./chat.js").Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    setInterval(() => this.#ask(), ASK_EVERY_MS);
    byId("give").addEventListener("click", () => this.offer(""));
    byId("keep").addEventListener("click", () => dialogById("gift").close());
    onSubmit("giving", () => {
      const [to, amount] = [inputById("to").value, BigInt(inputById("amount").valueAsNumber)];
      this.#session?.client.send({ type: "Give", to, amount });
      dialogById("gift").close();
    });
  }

  /** @param {import("./session.js").Session} session */
  follow(session) {
    /** @type {bigint | undefined} */
    let balance;
    this.#session = session;
    show("gold", "");
    byId("give").hidden = !session.isRegistered;
    session.client.on("message", (reply) => {
      if (reply.type === "Welcome") this.#ask();
      if (reply.type !== "Gold") return;
      const change = reply.value - (balance ?? reply.value);
      if (change)
        this.#chat.notice(`Your purse is ${change > 0 ? `${gold(change)} heavier` : `${gold(-change)} lighter`}.`);
      balance = reply.value;
      show("gold", gold(balance));
    });
  }

  /** @param {string} to */
  offer(to) {
    if (!this.#session?.isRegistered) return this.#chat.notice("Sign in with a password to give gold.");
    inputById("to").value = to;
    dialogById("gift").showModal();
  }

  #ask() {
    const session = this.#session;
    if (session?.isRegistered && session.map !== undefined && session.client.state === "open") {
      session.client.send({ type: "Purse" });
    }
  }
}
