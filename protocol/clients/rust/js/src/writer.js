import { DATA_BYTES_MAX, DEPTH_MAX, EncodeError, unexpected } from "./errors.js";
import { encodeIn, encodeModified } from "./text.js";

const SCRATCH = new DataView(new ArrayBuffer(8));

/** Builds one message body. A value that does not fit its wire type throws an `EncodeError`. */
export class Writer {
  #bytes = new Uint8Array(64);
  #position = 0;
  #depth = 0;

  /** The number of bytes written. */
  get position() {
    return this.#position;
  }

  /** @returns {Uint8Array} A copy of what has been written. */
  finish() {
    return this.#bytes.slice(0, this.#position);
  }

  /** @param {boolean} value Written as a `boolean`. */
  bool(value) {
    this.u8(Number(typed(value, "boolean")));
  }

  /** @param {number} value Written as a `byte`. */
  i8(value) {
    SCRATCH.setInt8(0, whole(value, -0x80, 0x7f));
    this.#number(1);
  }

  /** @param {number} value Written as a `byte` as unsigned. */
  u8(value) {
    SCRATCH.setUint8(0, whole(value, 0, 0xff));
    this.#number(1);
  }

  /** @param {number} value Written as a `short`. */
  i16(value) {
    SCRATCH.setInt16(0, whole(value, -0x8000, 0x7fff));
    this.#number(2);
  }

  /** @param {number} value Written as a `short` as unsigned, or a `char`. */
  u16(value) {
    SCRATCH.setUint16(0, whole(value, 0, 0xffff));
    this.#number(2);
  }

  /** @param {number} value Written as an `int`. */
  i32(value) {
    SCRATCH.setInt32(0, whole(value, -0x80000000, 0x7fffffff));
    this.#number(4);
  }

  /** @param {number} value Written as an `int` as unsigned. */
  u32(value) {
    SCRATCH.setUint32(0, whole(value, 0, 0xffffffff));
    this.#number(4);
  }

  /** @param {bigint} value Written as a `long`. */
  i64(value) {
    SCRATCH.setBigInt64(0, long(value, -0x8000_0000_0000_0000n, 0x7fff_ffff_ffff_ffffn));
    this.#number(8);
  }

  /** @param {bigint} value Written as a `long` as unsigned. */
  u64(value) {
    SCRATCH.setBigUint64(0, long(value, 0n, 0xffff_ffff_ffff_ffffn));
    this.#number(8);
  }

  /** @param {number} value Written as a `float`. */
  f32(value) {
    SCRATCH.setFloat32(0, typed(value, "number"));
    this.#number(4);
  }

  /** @param {number} value Written as a `double`. */
  f64(value) {
    SCRATCH.setFloat64(0, typed(value, "number"));
    this.#number(8);
  }

  /** @param {number} value Written as a `length`. */
  length(value) {
    if (whole(value, 0, 0x1fffffff) < 0x80) this.u8(value + 0x80);
    else if (value < 0x4000) this.u16(value + 0x4000);
    else this.u32(value + 0x20000000);
  }

  /** @param {Uint8Array | null} bytes Written as `data`. */
  data(bytes) {
    this.length(bytes === null ? 0 : sizeOf(bytes, DATA_BYTES_MAX) + 1);
    if (bytes) this.bytes(bytes);
  }

  /**
   * @param {string | null} text Written as `utf`.
   * @param {string} [charset] Such as "GBK". The default is Java's modified UTF-8.
   */
  utf(text, charset) {
    this.data(text === null ? null : charset ? encodeIn(charset, text) : encodeModified(text));
  }

  /** @param {string | null} text Written as a `string`. */
  string(text) {
    if (text === null) return this.u16(0xffff);
    const bytes = encodeIn("UTF-8", text);
    this.u16(sizeOf(bytes, 0xfffe));
    this.bytes(bytes);
  }

  /** @param {Uint8Array | null} bytes Written as short `data`. */
  shortData(bytes) {
    this.u8(bytes === null ? 0xff : sizeOf(bytes, 0xfe));
    if (bytes) this.bytes(bytes);
  }

  /** @param {string | null} text Written as a short `string`. */
  shortString(text) {
    this.shortData(text === null ? null : encodeIn("UTF-8", text));
  }

  /** @param {Uint8Array} bytes Written as they are. */
  bytes(bytes) {
    this.#makeRoom(sizeOf(bytes, Infinity));
    this.#bytes.set(bytes, this.#position);
    this.#position += bytes.length;
  }

  /**
   * Runs `write` one level deeper, of at most 64.
   * @param {() => void} write
   */
  nested(write) {
    if (this.#depth === DEPTH_MAX) throw new EncodeError(`values nest more than ${DEPTH_MAX} deep`);
    this.#depth++;
    write();
    this.#depth--;
  }

  /** @param {number} size */
  #number(size) {
    this.#makeRoom(size);
    for (let index = 0; index < size; index++) this.#bytes[this.#position++] = SCRATCH.getUint8(index);
  }

  /** @param {number} count */
  #makeRoom(count) {
    if (this.#position + count <= this.#bytes.length) return;
    const larger = new Uint8Array(Math.max(this.#position + count, 2 * this.#bytes.length));
    larger.set(this.#bytes);
    this.#bytes = larger;
  }
}

/**
 * @template T
 * @param {T} value
 * @param {string} type
 */
function typed(value, type) {
  if (typeof value !== type) throw unexpected(`a ${type}`, value);
  return value;
}

/** @type {(value: number, min: number, max: number) => number} */
const whole = (value, min, max) => {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw unexpected(`a whole number from ${min} to ${max}`, value);
};

/** @type {(value: bigint, min: bigint, max: bigint) => bigint} */
const long = (value, min, max) => {
  if (typeof value === "bigint" && value >= min && value <= max) return value;
  throw unexpected(`a bigint from ${min} to ${max}`, value);
};

/** @type {(bytes: Uint8Array, max: number) => number} */
const sizeOf = (bytes, max) => {
  if (!(bytes instanceof Uint8Array)) throw unexpected("a Uint8Array", bytes);
  if (bytes.length > max) throw new EncodeError(`${bytes.length} bytes are over the limit of ${max}`);
  return bytes.length;
};
