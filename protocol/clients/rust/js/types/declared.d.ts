import { Codec } from "./codec.js";
export type Layout = {
    /**
     * The variant's name.
     */
    type?: string;
    /**
     * The `short` that it begins with.
     */
    op?: number;
    /**
     * The `byte` that it begins with.
     */
    tag?: number;
    droppable?: boolean;
    /**
     * The codec of each, in the order of the wire.
     */
    fields?: Record<string, any>;
    /**
     * For a tuple struct, which stands for its contents.
     */
    wraps?: Codec<any>;
};
/**
 * A struct, or one variant of an enum.
 * @typedef {object} Layout
 * @property {string} [type] The variant's name.
 * @property {number} [op] The `short` that it begins with.
 * @property {number} [tag] The `byte` that it begins with.
 * @property {boolean} [droppable]
 * @property {Record<string, any>} [fields] The codec of each, in the order of the wire.
 * @property {Codec<any>} [wraps] For a tuple struct, which stands for its contents.
 */
/**
 * A struct or an enum.
 * @param {string} name
 * @param {() => Layout[]} describe Called at the first use, so that types can refer to each other.
 * @returns {Codec<any>}
 */
export declare function declared(name: string, describe: () => Layout[]): Codec<any>;
