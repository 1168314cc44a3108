/**
 * `utf` in a named charset.
 * @param {string} charset
 */
export function utfIn(charset: string): Codec<string> & {
    orNull: Codec<string | null>;
};
/**
 * A count, and then that many elements.
 * @template T
 * @param {Codec<T>} element
 * @returns {Codec<T[]>}
 */
export function list<T>(element: Codec<T>): Codec<T[]>;
/**
 * One value of each codec, with no count.
 * @template {unknown[]} T
 * @param {{ [K in keyof T]: Codec<T[K]> }} parts
 * @returns {Codec<T>}
 */
export function tuple<T extends unknown[]>(...parts: { [K in keyof T]: Codec<T[K]>; }): Codec<T>;
/**
 * A fixed number of elements, with no count.
 * @template T
 * @param {Codec<T>} element
 * @param {number} count
 * @returns {Codec<T[]>}
 */
export function array<T>(element: Codec<T>, count: number): Codec<T[]>;
/**
 * The same bytes, one level deeper. It bounds a recursive type.
 * @template T
 * @param {Codec<T>} inner
 * @returns {Codec<T>}
 */
export function boxed<T>(inner: Codec<T>): Codec<T>;
export { declared } from "./declared.js";
export const bool: Codec<boolean>;
export const i8: Codec<number>;
export const u8: Codec<number>;
export const i16: Codec<number>;
export const u16: Codec<number>;
export const i32: Codec<number>;
export const u32: Codec<number>;
export const i64: Codec<bigint>;
export const u64: Codec<bigint>;
export const f32: Codec<number>;
export const f64: Codec<number>;
export const length: Codec<number>;
export const rest: Codec<Uint8Array<ArrayBufferLike>>;
export const data: Codec<Uint8Array<ArrayBufferLike>> & {
    orNull: Codec<Uint8Array<ArrayBufferLike> | null>;
};
export const shortData: Codec<Uint8Array<ArrayBufferLike>> & {
    orNull: Codec<Uint8Array<ArrayBufferLike> | null>;
};
export const utf: Codec<string> & {
    orNull: Codec<string | null>;
};
export const string: Codec<string> & {
    orNull: Codec<string | null>;
};
export const shortString: Codec<string> & {
    orNull: Codec<string | null>;
};
import { Codec } from "./codec.js";
