/** Builds one message body. A value that does not fit its wire type throws an `EncodeError`. */
export declare class Writer {
    #private;
    /** The number of bytes written. */
    get position(): number;
    /** @returns {Uint8Array} A copy of what has been written. */
    finish(): Uint8Array;
    /** @param {boolean} value Written as a `boolean`. */
    bool(value: boolean): void;
    /** @param {number} value Written as a `byte`. */
    i8(value: number): void;
    /** @param {number} value Written as a `byte` as unsigned. */
    u8(value: number): void;
    /** @param {number} value Written as a `short`. */
    i16(value: number): void;
    /** @param {number} value Written as a `short` as unsigned, or a `char`. */
    u16(value: number): void;
    /** @param {number} value Written as an `int`. */
    i32(value: number): void;
    /** @param {number} value Written as an `int` as unsigned. */
    u32(value: number): void;
    /** @param {bigint} value Written as a `long`. */
    i64(value: bigint): void;
    /** @param {bigint} value Written as a `long` as unsigned. */
    u64(value: bigint): void;
    /** @param {number} value Written as a `float`. */
    f32(value: number): void;
    /** @param {number} value Written as a `double`. */
    f64(value: number): void;
    /** @param {number} value Written as a `length`. */
    length(value: number): void;
    /** @param {Uint8Array | null} bytes Written as `data`. */
    data(bytes: Uint8Array | null): void;
    /**
     * @param {string | null} text Written as `utf`.
     * @param {string} [charset] Such as "GBK". The default is Java's modified UTF-8.
     */
    utf(text: string | null, charset?: string): void;
    /** @param {string | null} text Written as a `string`. */
    string(text: string | null): void;
    /** @param {Uint8Array | null} bytes Written as short `data`. */
    shortData(bytes: Uint8Array | null): void;
    /** @param {string | null} text Written as a short `string`. */
    shortString(text: string | null): void;
    /** @param {Uint8Array} bytes Written as they are. */
    bytes(bytes: Uint8Array): void;
    /**
     * Runs `write` one level deeper, of at most 64.
     * @param {() => void} write
     */
    nested(write: () => void): void;
}
