/** The frames that the server has not acknowledged. */
export class Replay {
    /** @type {Uint8Array[]} */
    frames: Uint8Array[];
    bytes: number;
    /** @param {Uint8Array} frame */
    push(frame: Uint8Array): void;
    /**
     * Forgets what is up to `count`. An old count does nothing.
     * @param {number} count
     */
    acknowledge(count: number): void;
    #private;
}
