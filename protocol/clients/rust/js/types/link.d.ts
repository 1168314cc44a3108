export type Socket = {
    binaryType: string;
    bufferedAmount: number;
    send: (bytes: any) => void;
    close: () => void;
    terminate?: () => void;
    addEventListener: (name: any, listener: (event: any) => void) => void;
};
export type Owner = {
    opened: () => void;
    /**
     * Follows the frames of each WebSocket message.
     */
    heard: (bytes: number) => void;
    frame: (body: Uint8Array, isControl: boolean) => void;
    lost: (cause: string) => void;
    broken: (error: Error) => void;
};
/**
 * What is used of a WebSocket. The browser's, Node's and that of the `ws` package all have it.
 * @typedef {object} Socket
 * @property {string} binaryType
 * @property {number} bufferedAmount
 * @property {(bytes: any) => void} send
 * @property {() => void} close
 * @property {() => void} [terminate]
 * @property {(name: any, listener: (event: any) => void) => void} addEventListener
 */
/**
 * @typedef {object} Owner
 * @property {() => void} opened
 * @property {(bytes: number) => void} heard Follows the frames of each WebSocket message.
 * @property {(body: Uint8Array, isControl: boolean) => void} frame
 * @property {(cause: string) => void} lost
 * @property {(error: Error) => void} broken
 */
/** Tells its owner nothing once it has been closed or abandoned. */
export declare class Link {
    #private;
    /**
     * @param {Socket} socket
     * @param {Owner} owner
     */
    constructor(socket: Socket, owner: Owner);
    get unsentBytes(): number;
    /** @param {Uint8Array} bytes */
    send(bytes: Uint8Array): void;
    /** Closes it, after what has been sent. */
    close(): void;
    /** Closes it, with no wait for an answer where the platform allows that. */
    abandon(): void;
}
