/** The frames that the server has not acknowledged. */
export declare class Replay {
    #private;
    bytes: number;
    get frames(): Uint8Array<ArrayBufferLike>[];
    /** @param {Uint8Array} frame */
    push(frame: Uint8Array): void;
    /**
     * Forgets what is up to `count`. An old count does nothing.
     * @param {number} count
     */
    acknowledge(count: number): void;
    /**
     * Forgets the oldest frames, as long as `bytes` are left.
     * @param {number} bytes
     */
    keepLatest(bytes: number): void;
    /**
     * Makes what follows `count` the start of a new count.
     * @param {number} count
     */
    restartAt(count: number): void;
}
