/** @typedef {[x: number, y: number, z: number]} Position In a view of two axes, z is 0. */

/** One entity in a `View`. */
export class Entity {
  /**
   * The bytes of each field that this client may see, by index.
   * @type {(Uint8Array | undefined)[]}
   */
  fields = [];

  /**
   * @param {number} id
   * @param {number} tick
   * @param {Position} position
   */
  constructor(id, tick, position) {
    /** Its number on this map. The server uses a number again some time after its entity has gone. */
    this.id = id;
    /** The tick of its position. */
    this.tick = tick;
    /** The newest that the server has sent. */
    this.position = position;
  }

  /**
   * The field at `index`, or undefined if the entity has none or keeps it from this client.
   * @template T
   * @param {number} index
   * @param {import("./codec.js").Codec<T>} codec
   */
  field(index, codec) {
    const bytes = this.fields[index];
    return bytes && codec.decode(bytes);
  }
}
