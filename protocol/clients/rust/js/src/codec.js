import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

/**
 * How values of one type are read and written.
 * @template T
 */
export class Codec {
  /**
   * @param {(input: Reader) => T} read
   * @param {(out: Writer, value: T) => void} write
   * @param {(value: T) => boolean} [isDroppable] Whether a value may be lost, when it is a whole message.
   */
  constructor(read, write, isDroppable = () => false) {
    /** @readonly */
    this.read = read;
    /** @readonly */
    this.write = write;
    /** @readonly */
    this.isDroppable = isDroppable;
  }

  /**
   * Makes a message body.
   * @param {T} value
   */
  encode(value) {
    const out = new Writer();
    this.write(out, value);
    return out.finish();
  }

  /**
   * Reads a whole message body. Bytes left over are an error.
   * @param {Uint8Array} body
   */
  decode(body) {
    const input = new Reader(body);
    const value = this.read(input);
    input.finish();
    return value;
  }
}
