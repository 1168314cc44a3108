export type Position = import("./entity.js").Position;
/** Tells which tick to show at a local time, going by the messages that were least delayed. */
export declare class Timeline {
    #private;
    /**
     * @param {number} tickMs
     * @param {number} delayMs
     * @param {number} now
     */
    constructor(tickMs: number, delayMs: number, now: number);
    /**
     * @param {number} tick
     * @param {number} now
     */
    handleTick(tick: number, now: number): void;
    /** @param {number} now */
    shownAt(now: number): number;
}
/** One entity's positions, from the last that has been shown. */
export declare class Trail {
    #private;
    /**
     * @param {number} tick
     * @param {Position} position
     */
    constructor(tick: number, position: Position);
    /**
     * @param {number} tick
     * @param {Position} position
     * @param {boolean} resting Whether it has stopped there.
     * @param {number} shown The tick that is being shown.
     */
    push(tick: number, position: Position, resting: boolean, shown: number): void;
    /**
     * Never goes beyond the newest position.
     * @param {number} tick
     * @returns {Position}
     */
    at(tick: number): Position;
}
