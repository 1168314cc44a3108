import { Emitter } from "./emitter.js";
export type CloseReason = {
    /**
     * The server's, such as `kicked` or `not_resumed`; or else `left`, `unreachable`,
     * `disconnected`, `not_moved`, `backlog`, `bad_frame` or `bad_message`.
     */
    label: string;
    /**
     * A sentence for the player.
     */
    text: string;
    /**
     * How much of the latest output may not have arrived.
     */
    unacknowledgedBytes: number;
};
export type Options<Out, In> = {
    /**
     * The type of what is sent. The default is raw bodies.
     */
    sends?: import("./codec.js").Codec<Out>;
    /**
     * The type of what arrives. The default is raw bodies.
     */
    receives?: import("./codec.js").Codec<In>;
    /**
     * Another implementation than the platform's.
     */
    WebSocket?: new (url: string) => import("./link.js").Socket;
    /**
     * The time between pings: 2,000.
     */
    pingMs?: number;
    /**
     * How long a ping or a new connection may go unanswered: 10,000.
     */
    silenceMs?: number;
    /**
     * The longest wait between attempts to resume: 5,000.
     */
    retryMsMax?: number;
    /**
     * More unacknowledged output than this ends the session: 1 MiB.
     */
    replayBytesMax?: number;
};
export type Events<In> = {
    open: [];
    message: [In];
    dropped: [];
    resumed: [];
    moved: [string];
    close: [CloseReason];
};
/**
 * Why a session ended.
 * @typedef {object} CloseReason
 * @property {string} label The server's, such as `kicked` or `not_resumed`; or else `left`, `unreachable`,
 *   `disconnected`, `not_moved`, `backlog`, `bad_frame` or `bad_message`.
 * @property {string} text A sentence for the player.
 * @property {number} unacknowledgedBytes How much of the latest output may not have arrived.
 */
/**
 * @template Out, In
 * @typedef {object} Options
 * @property {import("./codec.js").Codec<Out>} [sends] The type of what is sent. The default is raw bodies.
 * @property {import("./codec.js").Codec<In>} [receives] The type of what arrives. The default is raw bodies.
 * @property {new (url: string) => import("./link.js").Socket} [WebSocket] Another implementation than the platform's.
 * @property {number} [pingMs] The time between pings: 2,000.
 * @property {number} [silenceMs] How long a ping or a new connection may go unanswered: 10,000.
 * @property {number} [retryMsMax] The longest wait between attempts to resume: 5,000.
 * @property {number} [replayBytesMax] More unacknowledged output than this ends the session: 1 MiB.
 */
/**
 * @template In
 * @typedef {{ open: [], message: [In], dropped: [], resumed: [], moved: [string], close: [CloseReason] }} Events
 */
/**
 * A session with a shard. It connects at once, and by itself resumes after a drop and follows to another shard.
 * @template [Out=Uint8Array]
 * @template [In=Uint8Array]
 * @extends {Emitter<Events<In>>}
 */
export declare class Client<Out = Uint8Array, In = Uint8Array> extends Emitter<Events<In>> {
    #private;
    /** The bytes of all frames sent, over every connection. */
    bytesSent: number;
    /** The bytes of all frames received, over every connection. */
    bytesReceived: number;
    /**
     * @param {string | URL} url Such as `wss://example.com/`.
     * @param {Options<Out, In>} [options]
     */
    constructor(url: string | URL, options?: Options<Out, In>);
    get state(): "closed" | "connecting" | "dropped" | "moving" | "open";
    /** The shard that it is connected to, or is dialling. */
    get url(): string;
    /** In milliseconds, once a ping has been answered. */
    get roundTrip(): number | undefined;
    /** The output that counts against `replayBytesMax`. A bulk sender paces itself by it. */
    get unacknowledgedBytes(): number;
    /** The server's clock in milliseconds, once a ping has been answered. */
    serverTime(now?: number): number | undefined;
    /**
     * Sends a message. A reliable one waits while there is no connection, and a droppable one is discarded.
     * @param {Out} message
     * @param {{ droppable?: boolean }} [delivery] The default is what the message's type declares.
     * @returns {boolean} False if it was discarded, or the session is over.
     */
    send(message: Out, { droppable }?: {
        droppable?: boolean;
    }): boolean;
    /**
     * Leaves for good. On the way to another shard it arrives first, to deliver what is waiting. After a drop that is
     * lost, and the player stays until its grace ends.
     */
    close(): void;
    /** Abandons the connection as if it had failed, to try out resuming. */
    cut(): void;
}
