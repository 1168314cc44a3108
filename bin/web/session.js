// One login, from its first connection to its close: what the shard has said of the world, and the walk through it.

import { Atlas } from "./atlas.js";
import { Client, View, codecs } from "./mapbound/index.js";
import { Reply, Request } from "./messages.js";
import { FIELD, STEPPE, hasGround } from "./places.js";
import { Walker } from "./walker.js";

/**
 * @typedef {object} Figure
 * @property {{ id: number }} entity
 * @property {string} name
 * @property {boolean} isNpc
 * @property {boolean} isOwn
 * @property {number[]} at
 * @property {number} distance From the player.
 */

/** @type {import("./atlas.js").Point} Near the corner where the `crowd` bots gather. */
const STEPPE_ENTRANCE = [100, 100];

export class Session {
  view = new View({ tickMs: 100 });
  atlas = new Atlas();
  walker = new Walker();
  /** @type {number | undefined} Undefined until the login has ended. */
  map;

  /** @param {string} name @param {string | null} password */
  constructor(name, password) {
    this.name = name;
    this.isRegistered = password !== null;
    const address = new URL(".", location.href).href.replace(/^http/, "ws");
    this.client = new Client(address, { sends: Request, receives: Reply });
    this.client.on("message", (reply) => this.#handle(reply));
    this.client.on("moved", () => this.view.clear());
    this.view.on("reset", () => this.walker.reset());
    this.client.send({ type: "Login", map: FIELD, name, password });
  }

  /** @param {Reply} reply */
  #handle(reply) {
    if (reply.type === "Welcome") {
      [this.map, this.atlas] = [reply.map, new Atlas()];
      if (reply.map === STEPPE) this.client.send({ type: "Appear", at: STEPPE_ENTRANCE });
      // The first look also brings the player into the dungeon.
      this.#look([0, 0]);
    } else if (reply.type === "Chart") {
      this.atlas.learn(reply.value);
    } else if (reply.type === "View") {
      this.view.apply(reply.value);
      if (this.view.own) this.walker.confirm(this.view.own.position, this.view.lastInput);
    }
  }

  /** @param {number[]} around */
  #look(around) {
    if (this.map === undefined || !hasGround(this.map)) return;
    for (const block of this.atlas.takeMissing(around)) this.client.send({ type: "Look", block });
  }

  /**
   * Plays one frame. The player stands still while the link is down.
   * @param {import("./atlas.js").Point} heading @param {import("./atlas.js").Point | undefined} goal
   * @param {number} elapsed @param {number} now
   */
  advance(heading, goal, elapsed, now) {
    const { walker, atlas, client } = this;
    if (!walker.at || client.state !== "open") return;
    this.#look(walker.at);
    if (goal) walker.route = atlas.route(walker.at, goal);
    const move = walker.advance(atlas, heading, elapsed, now);
    if (move) client.send({ type: "Move", ...move });
  }

  /** Everyone in view, the player first and then the nearest. @param {number} now @returns {Figure[]} */
  figures(now) {
    const {
      view,
      walker: { at: here },
    } = this;
    if (!here) return [];
    const figures = [...view.entities.values()].map((entity) => {
      const isOwn = entity === view.own;
      const at = isOwn ? here : view.positionOf(entity, now).slice(0, 2);
      const [isNpc, name] = [entity.field(0, codecs.u8) === 1, entity.field(1, codecs.utf) ?? ""];
      return { entity, name, isNpc, isOwn, at, distance: isOwn ? -1 : Math.hypot(at[0] - here[0], at[1] - here[1]) };
    });
    return figures.sort((one, other) => one.distance - other.distance);
  }
}
