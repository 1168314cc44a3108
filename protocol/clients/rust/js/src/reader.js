import { DATA_BYTES_MAX, DEPTH_MAX, DecodeError } from "./errors.js";
import { decodeIn, decodeModified } from "./text.js";

/** A cursor over one message body. Bad bytes throw a `DecodeError`. Bytes that it returns share the body's memory. */
export class Reader {
  #bytes;
  #view;
  #position = 0;
  #depth = 0;

  /** @param {Uint8Array} body */
  constructor(body) {
    this.#bytes = new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
    this.#view = new DataView(body.buffer, body.byteOffset, body.byteLength);
  }

  /** The number of bytes not read yet. */
  get remaining() {
    return this.#bytes.length - this.#position;
  }

  /** Checks that every byte has been read. */
  finish() {
    if (this.remaining > 0) throw new DecodeError(`bytes are left after the last field: ${this.remaining}`);
  }

  /** Reads a `boolean`. */
  bool() {
    return this.u8() !== 0;
  }

  /** Reads a `byte`. */
  i8() {
    return this.#view.getInt8(this.#take(1));
  }

  /** Reads a `byte` as unsigned. */
  u8() {
    return this.#view.getUint8(this.#take(1));
  }

  /** Reads a `short`. */
  i16() {
    return this.#view.getInt16(this.#take(2));
  }

  /** Reads a `short` as unsigned, or a `char`. */
  u16() {
    return this.#view.getUint16(this.#take(2));
  }

  /** Reads an `int`. */
  i32() {
    return this.#view.getInt32(this.#take(4));
  }

  /** Reads an `int` as unsigned. */
  u32() {
    return this.#view.getUint32(this.#take(4));
  }

  /** Reads a `long`. */
  i64() {
    return this.#view.getBigInt64(this.#take(8));
  }

  /** Reads a `long` as unsigned. */
  u64() {
    return this.#view.getBigUint64(this.#take(8));
  }

  /** Reads a `float`. */
  f32() {
    return this.#view.getFloat32(this.#take(4));
  }

  /** Reads a `double`. */
  f64() {
    return this.#view.getFloat64(this.#take(8));
  }

  /** Reads a `length`. */
  length() {
    const first = this.u8();
    if (first >= 0x80) return first - 0x80;
    if (first >= 0x40) return ((first - 0x40) << 8) | this.u8();
    if (first >= 0x20) return ((first - 0x20) << 24) | (this.u8() << 16) | this.u16();
    throw new DecodeError(`a length cannot start with the byte ${first}`);
  }

  /** Reads `data`. */
  data() {
    const size = this.length() - 1;
    if (size > DATA_BYTES_MAX) throw new DecodeError(`${size} bytes are over the limit of ${DATA_BYTES_MAX}`);
    return size < 0 ? null : this.bytes(size);
  }

  /**
   * Reads `utf`.
   * @param {string} [charset] Such as "GBK". The default is Java's modified UTF-8.
   */
  utf(charset) {
    const bytes = this.data();
    return bytes && (charset ? decodeIn(charset, bytes) : decodeModified(bytes));
  }

  /** Reads a `string`. */
  string() {
    const size = this.u16();
    return size === 0xffff ? null : decodeIn("UTF-8", this.bytes(size));
  }

  /** Reads short `data`. */
  shortData() {
    const size = this.u8();
    return size === 0xff ? null : this.bytes(size);
  }

  /** Reads a short `string`. */
  shortString() {
    const bytes = this.shortData();
    return bytes && decodeIn("UTF-8", bytes);
  }

  /**
   * Reads the next bytes as they are.
   * @param {number} count
   * @returns {Uint8Array}
   */
  bytes(count) {
    return this.#bytes.subarray(this.#take(count), this.#position);
  }

  /** Reads every remaining byte. */
  rest() {
    return this.bytes(this.remaining);
  }

  /**
   * Runs `read` one level deeper, of at most 64.
   * @template T
   * @param {() => T} read
   */
  nested(read) {
    if (this.#depth === DEPTH_MAX) throw new DecodeError(`values nest more than ${DEPTH_MAX} deep`);
    this.#depth++;
    const value = read();
    this.#depth--;
    return value;
  }

  /** @param {number} count */
  #take(count) {
    if (!(count >= 0)) throw new DecodeError(`${count} is not a number of bytes`);
    if (count > this.remaining) throw new DecodeError(`the message ends early: wanted ${count - this.remaining} more`);
    this.#position += count;
    return this.#position - count;
  }
}
