import { Emitter } from "./emitter.js";
import { Entity } from "./entity.js";
import { Reader } from "./reader.js";
export type Position = import("./entity.js").Position;
export type Layout = {
    epoch: number;
    axes: number;
    bits: number;
    stepsPerUnit: number;
    ownId: number;
};
export type Page = {
    input: Reader;
    layout: Layout;
    tick: number;
    lastInput: number;
    origin: number[];
    shown: number;
};
export type Events = {
    reset: [];
    spawn: [Entity];
    move: [Entity];
    fields: [Entity];
    despawn: [Entity];
};
/** @typedef {{ reset: [], spawn: [Entity], move: [Entity], fields: [Entity], despawn: [Entity] }} Events */
/**
 * The entities in view. A reset despawns each of them first.
 * @extends {Emitter<Events>}
 */
export declare class View extends Emitter<Events> {
    #private;
    /**
     * @param {object} [options]
     * @param {number} [options.tickMs] The map's tick: 100.
     * @param {number} [options.delayMs] How far in the past `positionOf` is: two ticks.
     */
    constructor({ tickMs, delayMs }?: {
        tickMs?: number;
        delayMs?: number;
    });
    /** @returns {ReadonlyMap<number, Entity>} Every entity in view, by id. */
    get entities(): ReadonlyMap<number, Entity>;
    /** The client's own entity. */
    get own(): Entity | undefined;
    /** The newest tick that has been heard of. */
    get tick(): number;
    /** The last of the client's inputs that its own position reflects. A client that predicts replays the later ones. */
    get lastInput(): number;
    /**
     * Where to draw an entity: between the positions that it had `delayMs` ago.
     * @param {Entity} entity
     * @returns {Position}
     */
    positionOf(entity: Entity, now?: number): Position;
    /**
     * Applies a view message. A malformed one throws a `DecodeError`.
     * @param {Uint8Array} message Without the game's opcode.
     */
    apply(message: Uint8Array, now?: number): void;
    /** Forgets everything, as when the session has moved to another shard, whose views are numbered afresh. */
    clear(): void;
}
