import { Codec } from "./codec.js";
export { declared } from "./declared.js";
export declare const bool: Codec<boolean>;
export declare const i8: Codec<number>;
export declare const u8: Codec<number>;
export declare const i16: Codec<number>;
export declare const u16: Codec<number>;
export declare const i32: Codec<number>;
export declare const u32: Codec<number>;
export declare const i64: Codec<bigint>;
export declare const u64: Codec<bigint>;
export declare const f32: Codec<number>;
export declare const f64: Codec<number>;
export declare const length: Codec<number>;
export declare const rest: Codec<Uint8Array<ArrayBufferLike>>;
export declare const data: Codec<Uint8Array<ArrayBufferLike>> & {
    orNull: Codec<Uint8Array<ArrayBufferLike> | null>;
};
export declare const shortData: Codec<Uint8Array<ArrayBufferLike>> & {
    orNull: Codec<Uint8Array<ArrayBufferLike> | null>;
};
export declare const utf: Codec<string> & {
    orNull: Codec<string | null>;
};
export declare const string: Codec<string> & {
    orNull: Codec<string | null>;
};
export declare const shortString: Codec<string> & {
    orNull: Codec<string | null>;
};
/**
 * `utf` in a named charset.
 * @param {string} charset
 */
export declare function utfIn(charset: string): Codec<string> & {
    orNull: Codec<string | null>;
};
/**
 * A count, and then that many elements.
 * @template T
 * @param {Codec<T>} element
 * @returns {Codec<T[]>}
 */
export declare function list<T>(element: Codec<T>): Codec<T[]>;
/**
 * One value of each codec, with no count.
 * @template {unknown[]} T
 * @param {{ [K in keyof T]: Codec<T[K]> }} parts
 * @returns {Codec<T>}
 */
export declare function tuple<T extends unknown[]>(...parts: { [K in keyof T]: Codec<T[K]>; }): Codec<T>;
/**
 * A fixed number of elements, with no count.
 * @template T
 * @param {Codec<T>} element
 * @param {number} count
 * @returns {Codec<T[]>}
 */
export declare function array<T>(element: Codec<T>, count: number): Codec<T[]>;
/**
 * The same bytes, one level deeper. It bounds a recursive type.
 * @template T
 * @param {Codec<T>} inner
 * @returns {Codec<T>}
 */
export declare function boxed<T>(inner: Codec<T>): Codec<T>;
