export { Client } from "./client.js";
export { Codec } from "./codec.js";
export * as codecs from "./codecs.js";
export { Entity } from "./entity.js";
export { DecodeError, EncodeError } from "./errors.js";
export { Reader } from "./reader.js";
export { View } from "./view.js";
export { Writer } from "./writer.js";
export type CloseReason = import("./client.js").CloseReason;
export type Position = import("./entity.js").Position;
/** @typedef {import("./client.js").CloseReason} CloseReason */
/** @typedef {import("./entity.js").Position} Position */
