// Frames, and the framework's control frames.

import { array, bool, declared, list, rest, u32, u64, u8, utf } from "./codecs.js";
import { DecodeError } from "./errors.js";

export const HEADER_BYTES = 4;
const CONTROL_BIT = 0x8000_0000;
const BODY_BYTES_MAX = 16 << 20;

/**
 * @typedef {{ type: "Loose", frame: Uint8Array }
 *   | { type: "Hello", version: number, resumable: boolean }
 *   | { type: "Resume", version: number, token: number[], received: bigint[] }
 *   | { type: "Welcome", token: number[], graceMs: number, received: bigint }
 *   | { type: "Ack", received: bigint[] }
 *   | { type: "Ping", number: bigint }
 *   | { type: "Pong", number: bigint, nowMicros: bigint }
 *   | { type: "Bye" }
 *   | { type: "Close", label: string, text: string }
 *   | { type: "Redirect", ticket: number[], received: bigint, addresses: string[] }
 *   | { type: "Arrive", version: number, ticket: number[] }} Control
 */

/** @type {import("./codec.js").Codec<Control>} */
export const Control = declared("Control", () => [
  { type: "Loose", tag: 0, fields: { frame: rest } },
  { type: "Hello", tag: 1, fields: { version: u8, resumable: bool } },
  { type: "Resume", tag: 2, fields: { version: u8, token: array(u8, 24), received: list(u64) } },
  { type: "Welcome", tag: 3, fields: { token: array(u8, 24), graceMs: u32, received: u64 } },
  { type: "Ack", tag: 4, fields: { received: list(u64) } },
  { type: "Ping", tag: 5, fields: { number: u64 } },
  { type: "Pong", tag: 6, fields: { number: u64, nowMicros: u64 } },
  { type: "Bye", tag: 7 },
  { type: "Close", tag: 8, fields: { label: utf, text: utf } },
  { type: "Redirect", tag: 9, fields: { ticket: array(u8, 24), received: u64, addresses: list(utf) } },
  { type: "Arrive", tag: 10, fields: { version: u8, ticket: array(u8, 24) } },
]);

/**
 * @param {Uint8Array} body
 * @returns {Uint8Array}
 */
export function frame(body, mark = 0) {
  const bytes = new Uint8Array(HEADER_BYTES + body.length);
  new DataView(bytes.buffer).setUint32(0, body.length + mark);
  bytes.set(body, HEADER_BYTES);
  return bytes;
}

/** @param {Control} control */
export function controlFrame(control) {
  return frame(Control.encode(control), CONTROL_BIT);
}

/**
 * @param {Uint8Array[]} chunks
 * @returns {Uint8Array}
 */
export function join(chunks) {
  if (chunks.length === 1) return chunks[0];
  const bytes = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
  }
  return bytes;
}

/** Cuts a stream into frames, wherever its chunks end. */
export class Splitter {
  /** @type {Uint8Array[]} */
  #held = [];
  #lacking = HEADER_BYTES;

  /**
   * @param {Uint8Array} chunk
   * @returns {Generator<{ body: Uint8Array, isControl: boolean }>}
   */
  *split(chunk) {
    this.#held.push(chunk);
    this.#lacking -= chunk.length;
    if (this.#lacking > 0) return;
    const bytes = join(this.#held);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let start = 0; ;) {
      const header = start + HEADER_BYTES <= bytes.length ? view.getUint32(start) : 0;
      const size = header % CONTROL_BIT;
      if (size > BODY_BYTES_MAX) throw new DecodeError(`a frame of ${size} bytes is over the limit`);
      const end = start + HEADER_BYTES + size;
      if (end > bytes.length) {
        this.#held = start < bytes.length ? [bytes.slice(start)] : [];
        this.#lacking = end - bytes.length;
        return;
      }
      yield { body: bytes.subarray(start + HEADER_BYTES, end), isControl: header >= CONTROL_BIT };
      start = end;
    }
  }
}
