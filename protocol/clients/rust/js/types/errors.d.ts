export declare const DATA_BYTES_MAX = 409600;
export declare const DEPTH_MAX = 64;
/** Bytes that are not the message that was expected. */
export declare class DecodeError extends Error {
    name: string;
}
/** A value that has no encoding. */
export declare class EncodeError extends Error {
    name: string;
}
/**
 * Names the field in which an error of the codec arose.
 * @param {string} place
 * @param {unknown} error
 */
export declare function within(place: string, error: unknown): unknown;
/**
 * @param {string} wanted
 * @param {unknown} value
 */
export declare function unexpected(wanted: string, value: unknown): EncodeError;
