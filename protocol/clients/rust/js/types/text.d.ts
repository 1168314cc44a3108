/**
 * Java's modified UTF-8.
 * @param {string} text
 * @returns {Uint8Array}
 */
export declare function encodeModified(text: string): Uint8Array;
/** @param {Uint8Array} bytes */
export declare function decodeModified(bytes: Uint8Array): string;
/**
 * @param {string} charset
 * @param {Uint8Array} bytes
 */
export declare function decodeIn(charset: string, bytes: Uint8Array): string;
/**
 * @param {string} charset
 * @param {string} text
 * @returns {Uint8Array}
 */
export declare function encodeIn(charset: string, text: string): Uint8Array;
