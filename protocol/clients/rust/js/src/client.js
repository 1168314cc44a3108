// A session with a shard, kept across connections by the rules of docs/resume.md.
//
// A hidden tab's timers may fire once a minute. So all that keeps a session alive is driven by the socket's events,
// and silence is measured from a ping that was really sent.

import { Clock } from "./clock.js";
import { rest } from "./codecs.js";
import { Emitter } from "./emitter.js";
import { DecodeError, EncodeError } from "./errors.js";
import { Control, HEADER_BYTES, controlFrame, frame, join } from "./frames.js";
import { Link } from "./link.js";
import { Replay } from "./replay.js";
import { Transit } from "./transit.js";

const VERSION = 1;
const ACK_EVERY_BYTES = 8192;
/** Behind this much unsent output, a droppable message would be stale. */
const DROPPABLE_BACKLOG_BYTES = 65_536;
/** A shard that does not resume acknowledges nothing, so this much of the latest output is kept for a redirect. */
const TAIL_BYTES = 262_144;
const RETRY_MS_MIN = 100;
const PATIENCE_MAX = 16;
const LEFT = "you have left";
const DEFAULTS = { pingMs: 2000, silenceMs: 10_000, retryMsMax: 5000, replayBytesMax: 1 << 20 };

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
export class Client extends Emitter {
  /** The bytes of all frames sent, over every connection. */
  bytesSent = 0;
  /** The bytes of all frames received, over every connection. */
  bytesReceived = 0;

  #settings;
  #url;
  #WebSocket;
  #sends;
  #receives;
  /** @type {"connecting" | "open" | "dropped" | "moving" | "closed"} */
  #state = "connecting";
  /** @type {Link | undefined} */
  #link;
  /** Whether messages may go out: after Hello, or after the answer to Resume or Arrive. */
  #writable = false;
  /** @type {{ token: number[], graceMs: number } | undefined} */
  #welcome;
  /** @type {Transit | undefined} From a Redirect until the next shard's Welcome. */
  #transit;
  /** It is to leave as soon as it has arrived. */
  #isLeaving = false;
  #replay = new Replay();
  #clock = new Clock();
  #received = 0;
  #acknowledged = 0;
  #attempts = 0;
  /** Stretches the silence limit. A long replay is one WebSocket message, and nothing is heard until all has come. */
  #patience = 1;
  #droppedAt = 0;
  #dialledAt = 0;
  #pingedAt = 0;
  /** When the oldest unanswered ping or attempt began. */
  #waitingSince = Infinity;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #page = new AbortController();

  /**
   * @param {string | URL} url Such as `wss://example.com/`.
   * @param {Options<Out, In>} [options]
   */
  constructor(url, options = {}) {
    super();
    const { sends, receives, WebSocket = globalThis.WebSocket } = options;
    this.#settings = settings(options);
    this.#url = String(url);
    this.#WebSocket = WebSocket;
    this.#sends = sends ?? /** @type {never} */ (rest);
    this.#receives = receives ?? /** @type {never} */ (rest);
    this.#connect();
    const { signal } = this.#page;
    globalThis.addEventListener?.("pagehide", () => this.#leave("left", LEFT), { signal });
    for (const name of ["online", "visibilitychange"]) {
      globalThis.addEventListener?.(name, () => this.#link || this.#connect(), { signal });
    }
  }

  get state() {
    return this.#state;
  }

  /** The shard that it is connected to, or is dialling. */
  get url() {
    return this.#url;
  }

  /** In milliseconds, once a ping has been answered. */
  get roundTrip() {
    return this.#clock.best?.roundTrip;
  }

  /** The output that counts against `replayBytesMax`. A bulk sender paces itself by it. */
  get unacknowledgedBytes() {
    return this.#welcome?.graceMs === 0 ? (this.#link?.unsentBytes ?? 0) : this.#replay.bytes;
  }

  /** The server's clock in milliseconds, once a ping has been answered. */
  serverTime(now = performance.now()) {
    return this.#clock.best && now + this.#clock.best.offset;
  }

  /**
   * Sends a message. A reliable one waits while there is no connection, and a droppable one is discarded.
   * @param {Out} message
   * @param {{ droppable?: boolean }} [delivery] The default is what the message's type declares.
   * @returns {boolean} False if it was discarded, or the session is over.
   */
  send(message, { droppable = this.#sends.isDroppable(message) } = {}) {
    const bytes = frame(this.#sends.encode(message));
    if (bytes.length === HEADER_BYTES) throw new EncodeError("a message cannot be empty");
    if (droppable) {
      const hasRoom = this.#writable && Number(this.#link?.unsentBytes) < DROPPABLE_BACKLOG_BYTES;
      if (hasRoom) this.#control({ type: "Loose", frame: bytes });
      return hasRoom;
    }
    if (this.unacknowledgedBytes + bytes.length > this.#settings.replayBytesMax) {
      this.#leave("backlog", "more is waiting to be sent than `replayBytesMax` allows");
    }
    if (this.#state === "closed" || this.#isLeaving) return false;
    if (this.#welcome?.graceMs === 0) this.#replay.keepLatest(TAIL_BYTES);
    this.#replay.push(bytes);
    if (this.#writable) this.#write(bytes);
    return true;
  }

  /**
   * Leaves for good. On the way to another shard it arrives first, to deliver what is waiting. After a drop that is
   * lost, and the player stays until its grace ends.
   */
  close() {
    if (this.#state === "moving") this.#isLeaving = true;
    else this.#leave("left", LEFT);
  }

  /** Abandons the connection as if it had failed, to try out resuming. */
  cut() {
    if (this.#link) this.#lose("the connection was cut");
  }

  #connect() {
    this.#dialledAt = this.#waitingSince = performance.now();
    this.#link = new Link(new this.#WebSocket(this.#url), {
      opened: () => this.#greet(),
      heard: (bytes) => this.#hear(bytes),
      frame: (body, isControl) => (isControl ? this.#handleControl(Control.decode(body)) : this.#handleMessage(body)),
      lost: (cause) => this.#lose(cause),
      broken: (error) => this.#leave("bad_frame", error.message),
    });
    this.#after(this.#settings.pingMs, () => this.#beat());
  }

  #greet() {
    if (this.#transit) {
      [this.#received, this.#acknowledged] = [0, 0];
      this.#control({ type: "Arrive", version: VERSION, ticket: this.#transit.ticket });
    } else if (this.#welcome) {
      const { token } = this.#welcome;
      this.#control({ type: "Resume", version: VERSION, token, received: [BigInt(this.#received)] });
    } else {
      this.#write(join([controlFrame({ type: "Hello", version: VERSION, resumable: true }), ...this.#replay.frames]));
      this.#writable = true;
    }
  }

  /** @param {number} bytes */
  #hear(bytes) {
    this.bytesReceived += bytes;
    if (performance.now() - this.#pingedAt >= 2 * this.#settings.pingMs) this.#ping();
    this.#waitingSince = Infinity;
  }

  #beat() {
    const isOpen = this.#state === "open";
    if (performance.now() - this.#waitingSince >= this.#settings.silenceMs * (isOpen ? this.#patience : 1)) {
      if (isOpen) this.#patience = Math.min(2 * this.#patience, PATIENCE_MAX);
      return this.#lose("the server is silent");
    }
    this.#ping();
    this.#after(this.#settings.pingMs, () => this.#beat());
  }

  #ping() {
    if (this.#state !== "open") return;
    if (this.#received > this.#acknowledged) this.#acknowledge();
    this.#pingedAt = performance.now();
    this.#waitingSince = Math.min(this.#waitingSince, this.#pingedAt);
    this.#control({ type: "Ping", number: BigInt(Math.floor(this.#pingedAt * 1000)) });
  }

  #acknowledge() {
    this.#acknowledged = this.#received;
    this.#control({ type: "Ack", received: [BigInt(this.#received)] });
  }

  /** @param {Uint8Array} body */
  #handleMessage(body) {
    this.#received += HEADER_BYTES + body.length;
    if (this.#received - this.#acknowledged >= ACK_EVERY_BYTES) this.#acknowledge();
    try {
      this.emit("message", this.#receives.decode(body));
    } catch (error) {
      this.#leave("bad_message", error instanceof Error ? error.message : String(error));
    }
  }

  /** @param {Control} control */
  #handleControl(control) {
    switch (control.type) {
      case "Welcome":
        return this.#handleWelcome(control);
      case "Ack":
        return this.#replay.acknowledge(Number(control.received[0] ?? 0));
      case "Ping":
        return this.#control({ type: "Pong", number: control.number, nowMicros: 0n });
      case "Pong":
        // Not at Welcome, or a link that fails just after it would be tried with no pause.
        [this.#attempts, this.#patience] = [0, 1];
        return this.#clock.handlePong(
          Number(control.number) / 1000,
          Number(control.nowMicros) / 1000,
          performance.now(),
        );
      case "Close":
        return this.#end(control.label, control.text);
      case "Redirect":
        return this.#handleRedirect(control);
      default:
        throw new DecodeError(`a server does not send ${control.type}`);
    }
  }

  /** @param {Control & { type: "Welcome" }} welcome */
  #handleWelcome(welcome) {
    if (this.#state === "open") throw new DecodeError("the server sent a second Welcome");
    const [isResumed, isMoved] = [this.#state === "dropped", this.#state === "moving"];
    this.#replay.acknowledge(Number(welcome.received));
    [this.#welcome, this.#state, this.#writable, this.#transit] = [welcome, "open", true, undefined];
    if (isResumed) this.#acknowledge();
    this.#ping();
    if ((isResumed || isMoved) && this.#replay.bytes > 0) this.#write(join(this.#replay.frames));
    if (this.#isLeaving) this.close();
    else if (isMoved) this.emit("moved", this.#url);
    else this.emit(isResumed ? "resumed" : "open");
  }

  /** @param {Control & { type: "Redirect" }} redirect */
  #handleRedirect(redirect) {
    this.#replay.restartAt(Number(redirect.received));
    this.#link?.close();
    [this.#link, this.#writable, this.#welcome, this.#state] = [undefined, false, undefined, "moving"];
    [this.#clock, this.#transit] = [new Clock(), new Transit(this.#url, redirect)];
    this.#cross(this.#transit);
  }

  /** @param {Transit} transit */
  #cross(transit) {
    if (!transit.url) return this.#end("not_moved", transit.failure());
    this.#url = transit.url;
    try {
      this.#connect();
    } catch (error) {
      this.#end("not_moved", transit.failure(String(error)));
    }
  }

  /**
   * @param {Transit} transit
   * @param {string} cause
   */
  #crossAgain(transit, cause) {
    const pause = transit.retry();
    if (pause === undefined) this.#end("not_moved", transit.failure(cause));
    else this.#after(pause, () => this.#cross(transit));
  }

  /** @param {string} cause */
  #lose(cause) {
    this.#link?.abandon();
    [this.#link, this.#writable] = [undefined, false];
    if (this.#transit) return this.#crossAgain(this.#transit, cause);
    if (!this.#welcome) return this.#end("unreachable", cause);
    const wasOpen = this.#state === "open";
    if (wasOpen) this.#droppedAt = performance.now();
    // Only an attempt that began after the grace is the last: the server may have noticed the drop later.
    const { graceMs } = this.#welcome;
    if (graceMs === 0 || this.#dialledAt > this.#droppedAt + graceMs) return this.#end("disconnected", cause);
    this.#state = "dropped";
    const pause = Math.min(RETRY_MS_MIN * 2 ** this.#attempts, this.#settings.retryMsMax);
    if (this.#attempts++ === 0) this.#connect();
    else this.#after((pause * (1 + Math.random())) / 2, () => this.#connect());
    if (wasOpen) this.emit("dropped");
  }

  /**
   * @param {string} label
   * @param {string} text
   */
  #leave(label, text) {
    if (this.#writable) this.#control({ type: "Bye" });
    this.#end(label, text);
  }

  /**
   * @param {string} label
   * @param {string} text
   */
  #end(label, text) {
    if (this.#state === "closed") return;
    clearTimeout(this.#timer);
    this.#page.abort();
    const { unacknowledgedBytes } = this;
    this.#link?.close();
    [this.#state, this.#link, this.#writable, this.#replay] = ["closed", undefined, false, new Replay()];
    this.emit("close", { label, text, unacknowledgedBytes });
  }

  /**
   * @param {number} delayMs
   * @param {() => void} action
   */
  #after(delayMs, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }

  /** @param {Control} control */
  #control(control) {
    this.#write(controlFrame(control));
  }

  /** @param {Uint8Array} bytes */
  #write(bytes) {
    this.bytesSent += bytes.length;
    this.#link?.send(bytes);
  }
}

/** @param {Partial<typeof DEFAULTS>} options */
function settings(options) {
  const chosen = { ...DEFAULTS };
  for (const name of /** @type {(keyof typeof DEFAULTS)[]} */ (Object.keys(DEFAULTS))) {
    chosen[name] = options[name] ?? DEFAULTS[name];
    if (!(chosen[name] > 0 && chosen[name] < 2 ** 31)) throw new RangeError(`${name} must be above 0 and below 2^31`);
  }
  return chosen;
}
