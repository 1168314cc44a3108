/** A cursor over one message body. Bad bytes throw a `DecodeError`. Bytes that it returns share the body's memory. */
export declare class Reader {
    #private;
    /** @param {Uint8Array} body */
    constructor(body: Uint8Array);
    /** The number of bytes not read yet. */
    get remaining(): number;
    /** Checks that every byte has been read. */
    finish(): void;
    /** Reads a `boolean`. */
    bool(): boolean;
    /** Reads a `byte`. */
    i8(): number;
    /** Reads a `byte` as unsigned. */
    u8(): number;
    /** Reads a `short`. */
    i16(): number;
    /** Reads a `short` as unsigned, or a `char`. */
    u16(): number;
    /** Reads an `int`. */
    i32(): number;
    /** Reads an `int` as unsigned. */
    u32(): number;
    /** Reads a `long`. */
    i64(): bigint;
    /** Reads a `long` as unsigned. */
    u64(): bigint;
    /** Reads a `float`. */
    f32(): number;
    /** Reads a `double`. */
    f64(): number;
    /** Reads a `length`. */
    length(): number;
    /** Reads `data`. */
    data(): Uint8Array<ArrayBufferLike> | null;
    /**
     * Reads `utf`.
     * @param {string} [charset] Such as "GBK". The default is Java's modified UTF-8.
     */
    utf(charset?: string): string | null;
    /** Reads a `string`. */
    string(): string | null;
    /** Reads short `data`. */
    shortData(): Uint8Array<ArrayBufferLike> | null;
    /** Reads a short `string`. */
    shortString(): string | null;
    /**
     * Reads the next bytes as they are.
     * @param {number} count
     * @returns {Uint8Array}
     */
    bytes(count: number): Uint8Array;
    /** Reads every remaining byte. */
    rest(): Uint8Array<ArrayBufferLike>;
    /**
     * Runs `read` one level deeper, of at most 64.
     * @template T
     * @param {() => T} read
     */
    nested<T>(read: () => T): T;
}
