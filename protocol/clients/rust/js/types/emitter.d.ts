/**
 * Typed events.
 * @template {Record<string, unknown[]>} Events The arguments of each event, by its name.
 */
export declare class Emitter<Events extends Record<string, unknown[]>> {
    #private;
    /**
     * Adds a listener, and returns a function that removes it.
     * @template {keyof Events} Name
     * @param {Name} name
     * @param {(...values: Events[Name]) => void} listener
     * @returns {() => void}
     */
    on<Name extends keyof Events>(name: Name, listener: (...values: Events[Name]) => void): () => void;
    /**
     * What a listener throws is reported as uncaught, and disturbs neither the others nor the caller.
     * @protected
     * @template {keyof Events} Name
     * @param {Name} name
     * @param {Events[Name]} values
     */
    protected emit<Name extends keyof Events>(name: Name, ...values: Events[Name]): void;
}
