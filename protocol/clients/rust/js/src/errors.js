// The codec's errors, and the limits that reading and writing share.

export const DATA_BYTES_MAX = 409_600;
export const DEPTH_MAX = 64;

/** Bytes that are not the message that was expected. */
export class DecodeError extends Error {
  name = "DecodeError";
}

/** A value that has no encoding. */
export class EncodeError extends Error {
  name = "EncodeError";
}

/**
 * Names the field in which an error of the codec arose.
 * @param {string} place
 * @param {unknown} error
 */
export function within(place, error) {
  if (error instanceof DecodeError || error instanceof EncodeError) error.message = `${place}: ${error.message}`;
  return error;
}

/**
 * @param {string} wanted
 * @param {unknown} value
 */
export function unexpected(wanted, value) {
  const isShown = value === null || value === undefined || typeof value === "number";
  const kind = Array.isArray(value) ? `an array of ${value.length}` : `a value of type ${typeof value}`;
  return new EncodeError(`expected ${wanted}, not ${isShown ? value : typeof value === "bigint" ? `${value}n` : kind}`);
}
