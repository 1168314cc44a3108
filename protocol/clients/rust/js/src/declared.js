// The codec of a struct or an enum.

import { Codec } from "./codec.js";
import { DecodeError, EncodeError, unexpected, within } from "./errors.js";

/**
 * A struct, or one variant of an enum.
 * @typedef {object} Layout
 * @property {string} [type] The variant's name.
 * @property {number} [op] The `short` that it begins with.
 * @property {number} [tag] The `byte` that it begins with.
 * @property {boolean} [droppable]
 * @property {Record<string, any>} [fields] The codec of each, in the order of the wire.
 * @property {Codec<any>} [wraps] For a tuple struct, which stands for its contents.
 */

/**
 * A struct or an enum.
 * @param {string} name
 * @param {() => Layout[]} describe Called at the first use, so that types can refer to each other.
 * @returns {Codec<any>}
 */
export function declared(name, describe) {
  /** @type {Codec<any> | undefined} */
  let codec;
  const get = () => (codec ??= choice(name, describe()));
  return new Codec(
    (input) => get().read(input),
    (out, value) => get().write(out, value),
    (value) => get().isDroppable(value),
  );
}

/**
 * @param {string} name
 * @param {Layout[]} layouts
 * @returns {Codec<any>}
 */
function choice(name, layouts) {
  const cases = layouts.map((layout) => ({ ...layout, prefix: layout.op ?? layout.tag, body: body(name, layout) }));
  const byPrefix = new Map(cases.map((each) => [each.prefix, each]));
  const byType = new Map(cases.map((each) => [each.type, each]));
  const [first] = cases;
  const width = first.op === undefined ? "u8" : "u16";
  /** @param {any} value */
  const caseOf = (value) => {
    const found = first.type === undefined ? first : byType.get(value?.type);
    if (!found) throw new EncodeError(`${name}: no variant has the type ${String(value?.type)}`);
    return found;
  };
  return new Codec(
    (input) => {
      const prefix = first.prefix === undefined ? undefined : at(name, () => input[width]());
      const found = byPrefix.get(prefix);
      if (!found) throw new DecodeError(`${name}: unknown ${width === "u8" ? "tag" : "opcode"} ${prefix}`);
      return found.body.read(input);
    },
    (out, value) => {
      const { prefix, body } = caseOf(value);
      if (prefix !== undefined) out[width](prefix);
      body.write(out, value);
    },
    (value) => caseOf(value).droppable ?? false,
  );
}

/**
 * What follows the prefix.
 * @param {string} name
 * @param {Layout} layout
 * @returns {Codec<any>}
 */
function body(name, { type, fields = {}, wraps }) {
  if (wraps)
    return new Codec(
      (input) => at(name, () => wraps.read(input)),
      (out, value) => at(name, () => wraps.write(out, value)),
    );
  const owner = type === undefined ? name : `${name}::${type}`;
  const members = Object.entries(fields).map(([key, codec]) => ({ key, codec, place: `${owner}.${key}` }));
  return new Codec(
    (input) => {
      /** @type {Record<string, unknown>} */
      const value = type === undefined ? {} : { type };
      for (const { key, codec, place } of members) value[key] = at(place, () => codec.read(input));
      return value;
    },
    (out, value) => {
      if (typeof value !== "object" || value === null) throw within(owner, unexpected("an object", value));
      for (const { key, codec, place } of members) at(place, () => codec.write(out, value[key]));
    },
  );
}

/**
 * @template T
 * @param {string} place
 * @param {() => T} action
 */
function at(place, action) {
  try {
    return action();
  } catch (error) {
    throw within(place, error);
  }
}
