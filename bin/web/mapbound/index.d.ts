// The shard serves the JavaScript client from this folder.
export * from "../../../protocol/clients/rust/js/src/index.js";
