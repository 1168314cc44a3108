// The way from one shard to the next: which of its addresses to dial, and for how long to try.

/** Well inside a ticket's life, so that a shard which has died is soon reported. */
const TRY_MS = 5000;
const PAUSE_MS_MIN = 20;
const PAUSE_MS_MAX = 500;

/** @param {string} url */
const schemeOf = (url) => new URL(url, globalThis.location?.href).protocol.replace(/^http/, "ws");

export class Transit {
  #offered;
  #scheme;
  #addresses;
  #startedAt = performance.now();
  #failures = 0;

  /**
   * Only the same scheme will do, so a session never falls from TLS to cleartext.
   * @param {string} from
   * @param {{ ticket: number[], addresses: string[] }} redirect
   */
  constructor(from, { ticket, addresses }) {
    this.ticket = ticket;
    this.#offered = addresses;
    this.#scheme = `${schemeOf(from)}//`;
    this.#addresses = addresses.filter((address) => address.toLowerCase().startsWith(this.#scheme));
  }

  /** @returns {string | undefined} Where to dial next. */
  get url() {
    return this.#addresses[this.#failures % this.#addresses.length];
  }

  /**
   * Counts a failed attempt.
   * @returns {number | undefined} The pause before the next in milliseconds, if there is to be one.
   */
  retry() {
    if (performance.now() - this.#startedAt >= TRY_MS) return undefined;
    return (Math.min(PAUSE_MS_MIN * 2 ** this.#failures++, PAUSE_MS_MAX) * (1 + Math.random())) / 2;
  }

  /**
   * Says why the move has failed.
   * @param {string} [cause] That of the last attempt.
   */
  failure(cause) {
    // A browser does not tell a page why its WebSocket was refused.
    const origin = globalThis.location?.origin;
    const advice = origin ? `; check that it admits pages of ${origin} (\`ws.origins\`)` : "";
    const why = this.url ? `${cause}${advice}` : `it has no ${this.#scheme} address`;
    return `the session could not move to the shard at ${this.url ?? this.#offered.join(", ")}: ${why}`;
  }
}
