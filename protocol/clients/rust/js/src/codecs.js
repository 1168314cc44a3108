// A codec for each wire type, and the ways to combine them. Generated bindings are made of these.

import { Codec } from "./codec.js";
import { DecodeError, EncodeError, unexpected } from "./errors.js";

export { declared } from "./declared.js";

export const bool = new Codec(
  (input) => input.bool(),
  (out, value) => out.bool(value),
);
export const i8 = new Codec(
  (input) => input.i8(),
  (out, value) => out.i8(value),
);
export const u8 = new Codec(
  (input) => input.u8(),
  (out, value) => out.u8(value),
);
export const i16 = new Codec(
  (input) => input.i16(),
  (out, value) => out.i16(value),
);
export const u16 = new Codec(
  (input) => input.u16(),
  (out, value) => out.u16(value),
);
export const i32 = new Codec(
  (input) => input.i32(),
  (out, value) => out.i32(value),
);
export const u32 = new Codec(
  (input) => input.u32(),
  (out, value) => out.u32(value),
);
export const i64 = new Codec(
  (input) => input.i64(),
  (out, value) => out.i64(value),
);
export const u64 = new Codec(
  (input) => input.u64(),
  (out, value) => out.u64(value),
);
export const f32 = new Codec(
  (input) => input.f32(),
  (out, value) => out.f32(value),
);
export const f64 = new Codec(
  (input) => input.f64(),
  (out, value) => out.f64(value),
);
export const length = new Codec(
  (input) => input.length(),
  (out, value) => out.length(value),
);
export const rest = new Codec(
  (input) => input.rest(),
  (out, value) => out.bytes(value),
);

// These refuse null. `utf.orNull` and the like allow it.
export const data = nullable(
  (input) => input.data(),
  (out, value) => out.data(value),
);
export const shortData = nullable(
  (input) => input.shortData(),
  (out, value) => out.shortData(value),
);
export const utf = nullable(
  (input) => input.utf(),
  (out, value) => out.utf(value),
);
export const string = nullable(
  (input) => input.string(),
  (out, value) => out.string(value),
);
export const shortString = nullable(
  (input) => input.shortString(),
  (out, value) => out.shortString(value),
);

/**
 * `utf` in a named charset.
 * @param {string} charset
 */
export function utfIn(charset) {
  return nullable(
    (input) => input.utf(charset),
    (out, value) => out.utf(value, charset),
  );
}

/**
 * @template T
 * @param {(input: import("./reader.js").Reader) => T | null} read
 * @param {(out: import("./writer.js").Writer, value: T | null) => void} write
 * @returns {Codec<T> & { orNull: Codec<T | null> }}
 */
function nullable(read, write) {
  /** @type {(value: T | null, Failure: new (message: string) => Error) => T} */
  const present = (value, Failure) => {
    if (value === null) throw new Failure("this value cannot be null");
    return value;
  };
  const codec = new Codec(
    (input) => present(read(input), DecodeError),
    (out, value) => write(out, present(value, EncodeError)),
  );
  return Object.assign(codec, { orNull: new Codec(read, write) });
}

/**
 * A count, and then that many elements.
 * @template T
 * @param {Codec<T>} element
 * @returns {Codec<T[]>}
 */
export function list(element) {
  const EMPTY = "a list's element must take at least one byte";
  return boxed(
    new Codec(
      (input) => {
        const values = [];
        for (let count = input.length(); count > 0; count--) {
          const before = input.remaining;
          values.push(element.read(input));
          if (input.remaining === before) throw new DecodeError(EMPTY);
        }
        return values;
      },
      (out, values) => {
        if (!Array.isArray(values)) throw unexpected("an array", values);
        out.length(values.length);
        for (const value of values) {
          const before = out.position;
          element.write(out, value);
          if (out.position === before) throw new EncodeError(EMPTY);
        }
      },
    ),
  );
}

/**
 * One value of each codec, with no count.
 * @template {unknown[]} T
 * @param {{ [K in keyof T]: Codec<T[K]> }} parts
 * @returns {Codec<T>}
 */
export function tuple(...parts) {
  return /** @type {Codec<any>} */ (sequence(parts.length, (index) => parts[index]));
}

/**
 * A fixed number of elements, with no count.
 * @template T
 * @param {Codec<T>} element
 * @param {number} count
 * @returns {Codec<T[]>}
 */
export function array(element, count) {
  return sequence(count, () => element);
}

/**
 * @template T
 * @param {number} count
 * @param {(index: number) => Codec<T>} codecAt
 * @returns {Codec<T[]>}
 */
function sequence(count, codecAt) {
  return new Codec(
    (input) => {
      const values = [];
      for (let index = 0; index < count; index++) values.push(codecAt(index).read(input));
      return values;
    },
    (out, values) => {
      if (!Array.isArray(values) || values.length !== count) throw unexpected(`an array of ${count}`, values);
      for (let index = 0; index < count; index++) codecAt(index).write(out, values[index]);
    },
  );
}

/**
 * The same bytes, one level deeper. It bounds a recursive type.
 * @template T
 * @param {Codec<T>} inner
 * @returns {Codec<T>}
 */
export function boxed(inner) {
  return new Codec(
    (input) => input.nested(() => inner.read(input)),
    (out, value) => out.nested(() => inner.write(out, value)),
    inner.isDroppable,
  );
}
