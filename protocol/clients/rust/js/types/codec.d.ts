import { Reader } from "./reader.js";
import { Writer } from "./writer.js";
/**
 * How values of one type are read and written.
 * @template T
 */
export declare class Codec<T> {
    /** @readonly */
    readonly read: (input: Reader) => T;
    /** @readonly */
    readonly write: (out: Writer, value: T) => void;
    /** @readonly */
    readonly isDroppable: (value: T) => boolean;
    /**
     * @param {(input: Reader) => T} read
     * @param {(out: Writer, value: T) => void} write
     * @param {(value: T) => boolean} [isDroppable] Whether a value may be lost, when it is a whole message.
     */
    constructor(read: (input: Reader) => T, write: (out: Writer, value: T) => void, isDroppable?: (value: T) => boolean);
    /**
     * Makes a message body.
     * @param {T} value
     */
    encode(value: T): Uint8Array<ArrayBufferLike>;
    /**
     * Reads a whole message body. Bytes left over are an error.
     * @param {Uint8Array} body
     */
    decode(body: Uint8Array): T;
}
