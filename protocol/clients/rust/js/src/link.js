// One WebSocket of a session, from its opening until it is lost or closed.

import { DecodeError } from "./errors.js";
import { Splitter } from "./frames.js";

/**
 * What is used of a WebSocket. The browser's, Node's and that of the `ws` package all have it.
 * @typedef {object} Socket
 * @property {string} binaryType
 * @property {number} bufferedAmount
 * @property {(bytes: any) => void} send
 * @property {() => void} close
 * @property {() => void} [terminate]
 * @property {(name: any, listener: (event: any) => void) => void} addEventListener
 */

/**
 * @typedef {object} Owner
 * @property {() => void} opened
 * @property {(bytes: number) => void} heard Follows the frames of each WebSocket message.
 * @property {(body: Uint8Array, isControl: boolean) => void} frame
 * @property {(cause: string) => void} lost
 * @property {(error: Error) => void} broken
 */

/** Tells its owner nothing once it has been closed or abandoned. */
export class Link {
  #socket;
  /** @type {Owner | undefined} */
  #owner;
  #splitter = new Splitter();

  /**
   * @param {Socket} socket
   * @param {Owner} owner
   */
  constructor(socket, owner) {
    this.#socket = socket;
    this.#owner = owner;
    socket.binaryType = "arraybuffer";
    socket.addEventListener("open", () => this.#owner?.opened());
    socket.addEventListener("message", (event) => this.#receive(event.data));
    socket.addEventListener("error", (event) => this.#owner?.lost(event.message || "the connection failed"));
    socket.addEventListener("close", (event) => this.#owner?.lost(event.reason || "the connection was lost"));
  }

  get unsentBytes() {
    return this.#socket.bufferedAmount;
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    this.#socket.send(bytes);
  }

  /** Closes it, after what has been sent. */
  close() {
    this.#owner = undefined;
    this.#socket.close();
  }

  /** Closes it, with no wait for an answer where the platform allows that. */
  abandon() {
    this.close();
    this.#socket.terminate?.();
  }

  /** @param {ArrayBuffer | string} data */
  #receive(data) {
    try {
      if (typeof data === "string") throw new DecodeError("the server sent text, so it is not a shard");
      for (const { body, isControl } of this.#splitter.split(new Uint8Array(data))) this.#owner?.frame(body, isControl);
      this.#owner?.heard(data.byteLength);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.#owner?.broken(error);
    }
  }
}
