// Converts text to and from bytes, never substituting a character.

import { DecodeError, EncodeError, unexpected } from "./errors.js";

const UTF_8 = new TextEncoder();
const STRICT = { fatal: true, ignoreBOM: true };
const LENIENT = new TextDecoder("UTF-8", { ignoreBOM: true });
const REPLACED_OR_BEYOND = /[\ud800-\udbff\ufffd]/;
/** For less, calling the platform's decoder costs more than it saves. */
const NATIVE_BYTES_MIN = 24;

/** @type {Map<string, TextDecoder>} */
const decoders = new Map();
/** @type {Map<string, Map<number, number[]>>} */
const tables = new Map();

/** @param {string} text */
function checked(text) {
  if (typeof text !== "string") throw unexpected("a string", text);
  if (!text.isWellFormed()) throw new EncodeError("the text has half of a surrogate pair");
  return text;
}

/**
 * Java's modified UTF-8.
 * @param {string} text
 * @returns {Uint8Array}
 */
export function encodeModified(text) {
  const bytes = new Uint8Array(checked(text).length * 3);
  let size = 0;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit > 0 && unit < 0x80) {
      bytes[size++] = unit;
      continue;
    }
    if (unit >= 0x800) bytes[size++] = 0xe0 | (unit >> 12);
    bytes[size++] = (unit >= 0x800 ? 0x80 : 0xc0) | ((unit >> 6) & 0x3f);
    bytes[size++] = 0x80 | (unit & 0x3f);
  }
  return bytes.subarray(0, size);
}

/** @param {Uint8Array} bytes */
export function decodeModified(bytes) {
  // Up to U+FFFF it is UTF-8, apart from U+0000.
  if (bytes.length >= NATIVE_BYTES_MIN && !bytes.includes(0)) {
    const text = LENIENT.decode(bytes);
    if (!REPLACED_OR_BEYOND.test(text)) return text;
  }
  let text = "";
  let valid = true;
  for (let at = 0; valid && at < bytes.length;) {
    const first = bytes[at++];
    const size = first < 0x80 ? 1 : first < 0xe0 ? 2 : 3;
    let unit = size === 1 ? first : first & 0x1f;
    for (let more = size - 1; more > 0; more--) {
      valid &&= (bytes[at] & 0xc0) === 0x80;
      unit = (unit << 6) | (bytes[at++] & 0x3f);
    }
    const properSize = unit > 0 && unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
    valid &&= size === properSize && (first & 0xc0) !== 0x80 && first < 0xf0;
    text += String.fromCharCode(unit);
  }
  if (!valid || !text.isWellFormed()) throw new DecodeError("the text is not valid modified UTF-8");
  return text;
}

/**
 * @param {string} charset
 * @param {Uint8Array} bytes
 */
export function decodeIn(charset, bytes) {
  const decoder = decoders.get(charset) ?? new TextDecoder(charset, STRICT);
  decoders.set(charset, decoder);
  try {
    return decoder.decode(bytes);
  } catch {
    // It may hold the start of a character.
    decoders.delete(charset);
    throw new DecodeError(`the text is not valid ${charset}`);
  }
}

/**
 * @param {string} charset
 * @param {string} text
 * @returns {Uint8Array}
 */
export function encodeIn(charset, text) {
  if (charset.toUpperCase() === "UTF-8") return UTF_8.encode(checked(text));
  const table = tables.get(charset) ?? tableOf(charset);
  tables.set(charset, table);
  const isComplete = charset.toUpperCase() === "GB18030";
  const bytes = [];
  for (const character of checked(text)) {
    const point = Number(character.codePointAt(0));
    const sequence = isComplete && point >= 0x10000 ? fourBytes(189_000 + point - 0x10000) : table.get(point);
    if (!sequence) throw new EncodeError(`the text has a character that ${charset} lacks`);
    for (const byte of sequence) bytes.push(byte);
  }
  return new Uint8Array(bytes);
}

/**
 * The platform encodes only UTF-8, so this inverts its decoder.
 * @param {string} charset
 */
function tableOf(charset) {
  const decoder = new TextDecoder(charset);
  /** @type {Map<number, number[]>} */
  const table = new Map();
  /** @param {number[]} sequence */
  const learn = (sequence) => {
    const text = decoder.decode(Uint8Array.from(sequence));
    const isCharacter = [...text].length === 1 && text !== "\ufffd";
    const point = Number(text.codePointAt(0));
    if (isCharacter && !table.has(point)) table.set(point, sequence);
    return isCharacter;
  };
  const leads = Array.from({ length: 256 }, (_, byte) => byte).filter((byte) => !learn([byte]));
  for (const lead of leads) {
    for (let trail = 0x40; trail < 0xff; trail++) learn([lead, trail]);
  }
  for (let index = 0; decoder.encoding === "gb18030" && index < 39_420; index++) learn(fourBytes(index));
  return table;
}

/**
 * GB18030's four-byte sequence with this index.
 * @param {number} index
 */
function fourBytes(index) {
  const digits = [index / 12_600, (index / 1260) % 10, (index / 10) % 126, index % 10];
  return digits.map((digit, place) => Math.floor(digit) + (place % 2 ? 0x30 : 0x81));
}
