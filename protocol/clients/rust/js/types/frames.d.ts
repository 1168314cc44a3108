export declare const HEADER_BYTES = 4;
export type Control = {
    type: "Loose";
    frame: Uint8Array;
} | {
    type: "Hello";
    version: number;
    resumable: boolean;
} | {
    type: "Resume";
    version: number;
    token: number[];
    received: bigint[];
} | {
    type: "Welcome";
    token: number[];
    graceMs: number;
    received: bigint;
} | {
    type: "Ack";
    received: bigint[];
} | {
    type: "Ping";
    number: bigint;
} | {
    type: "Pong";
    number: bigint;
    nowMicros: bigint;
} | {
    type: "Bye";
} | {
    type: "Close";
    label: string;
    text: string;
} | {
    type: "Redirect";
    ticket: number[];
    received: bigint;
    addresses: string[];
} | {
    type: "Arrive";
    version: number;
    ticket: number[];
};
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
export declare const Control: import("./codec.js").Codec<Control>;
/**
 * @param {Uint8Array} body
 * @returns {Uint8Array}
 */
export declare function frame(body: Uint8Array, mark?: number): Uint8Array;
/** @param {Control} control */
export declare function controlFrame(control: Control): Uint8Array<ArrayBufferLike>;
/**
 * @param {Uint8Array[]} chunks
 * @returns {Uint8Array}
 */
export declare function join(chunks: Uint8Array[]): Uint8Array;
/** Cuts a stream into frames, wherever its chunks end. */
export declare class Splitter {
    #private;
    /**
     * @param {Uint8Array} chunk
     * @returns {Generator<{ body: Uint8Array, isControl: boolean }>}
     */
    split(chunk: Uint8Array): Generator<{
        body: Uint8Array;
        isControl: boolean;
    }>;
}
