/**
 * Names the field in which an error of the codec arose.
 * @param {string} place
 * @param {unknown} error
 */
export function within(place: string, error: unknown): unknown;
/**
 * @param {string} wanted
 * @param {unknown} value
 */
export function unexpected(wanted: string, value: unknown): EncodeError;
export const DATA_BYTES_MAX: 409600;
export const DEPTH_MAX: 64;
/** Bytes that are not the message that was expected. */
export class DecodeError extends Error {
}
/** A value that has no encoding. */
export class EncodeError extends Error {
}
