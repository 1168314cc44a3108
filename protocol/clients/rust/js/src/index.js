export { Client } from "./client.js";
export { Codec } from "./codec.js";
export * as codecs from "./codecs.js";
export { Entity } from "./entity.js";
export { DecodeError, EncodeError } from "./errors.js";
export { Reader } from "./reader.js";
export { View } from "./view.js";
export { Writer } from "./writer.js";

/** @typedef {import("./client.js").CloseReason} CloseReason */
/** @typedef {import("./entity.js").Position} Position */
