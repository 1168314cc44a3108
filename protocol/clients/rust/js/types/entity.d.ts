/** @typedef {[x: number, y: number, z: number]} Position In a view of two axes, z is 0. */
export type Position = [x: number, y: number, z: number];
/** One entity in a `View`. */
export declare class Entity {
    /** Its number on this map. The server uses a number again some time after its entity has gone. */
    id: number;
    /** The tick of its position. */
    tick: number;
    /** The newest that the server has sent. */
    position: Position;
    /**
     * The bytes of each field that this client may see, by index.
     * @type {(Uint8Array | undefined)[]}
     */
    fields: (Uint8Array | undefined)[];
    /**
     * @param {number} id
     * @param {number} tick
     * @param {Position} position
     */
    constructor(id: number, tick: number, position: Position);
    /**
     * The field at `index`, or undefined if the entity has none or keeps it from this client.
     * @template T
     * @param {number} index
     * @param {import("./codec.js").Codec<T>} codec
     */
    field<T>(index: number, codec: import("./codec.js").Codec<T>): T | undefined;
}
