// Reads the admin API. Where a token is needed, the browser asks for it and sends it by itself.

const TIMEOUT_MS = 5000;

/**
 * @typedef {object} Status The fields of `api/status` that the page uses.
 * @property {number} uptime_secs
 * @property {string | null} not_ready
 * @property {number} players
 * @property {number} connections
 * @property {number} queued_logins
 * @property {number} maps_open
 * @property {number} bytes_in
 * @property {number} bytes_out
 * @property {number} backlog_bytes
 * @property {number} dropped_messages
 * @property {number} hook_errors
 * @property {number} hook_panics
 * @property {number} reactor_busy_secs
 * @property {number} tuples
 * @property {number} tuple_bytes
 * @property {number} tuple_waiters
 * @property {{lag_secs: number, saves: number, failures: number, paused: boolean}} store
 * @property {number[]} tick_bounds_secs
 * @property {{ticks: number, overruns: number, tick_secs: number, tick_counts: number[]}[]} blueprints
 * @property {{thread: number, maps: number, players: number, load: number}[]} threads
 * @property {MapStatus[]} maps
 * @property {Cluster | null} cluster
 */

/**
 * @typedef {object} Cluster
 * @property {string} shard
 * @property {number} lease_left_secs
 * @property {boolean} connected
 * @property {number} departures
 * @property {number} arrivals
 * @property {number} dropped
 * @property {Shard[]} shards
 */

/**
 * @typedef {object} Shard
 * @property {string} name
 * @property {boolean} up
 * @property {boolean} draining
 * @property {string[]} addresses
 * @property {number} players
 * @property {number} maps
 * @property {number} reactor_load
 * @property {number} scene_load
 */

/**
 * @typedef {object} MapStatus
 * @property {number} map
 * @property {string} blueprint
 * @property {number} thread
 * @property {number} players
 * @property {number} load
 * @property {number} period_secs
 * @property {number} last_tick_secs
 * @property {number} overruns
 */

/**
 * @typedef {object} Player
 * @property {string} session
 * @property {string | null} name
 * @property {number} map
 * @property {string} address
 * @property {boolean} dropped
 * @property {number} backlog_bytes
 */

/**
 * @typedef {object} Views
 * @property {Status} status
 * @property {{players: Player[], more: boolean}} players
 * @property {{keys: {key: number | string, tuples: number, bytes: number, waiters: number}[], more: boolean}} tuples
 */

/**
 * Gives a view, or else why there is none, and whether that is for want of the token.
 * @template {keyof Views} Name
 * @param {Name} name
 * @param {Record<string, string>} [query]
 * @returns {Promise<{view: Views[Name]} | {error: string, locked?: boolean}>}
 */
export async function read(name, query = {}) {
  // Not relative to the document, whose URL may hold credentials, which `fetch` refuses.
  const url = new URL(`api/${name}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return { view: await response.json() };
    const refusal = await response.json().catch(() => ({}));
    return { error: refusal.error ?? `HTTP status ${response.status}`, locked: response.status === 401 };
  } catch (error) {
    const timedOut = error instanceof Error && error.name === "TimeoutError";
    return { error: timedOut ? `no answer in ${TIMEOUT_MS / 1000} s` : "the connection failed" };
  }
}
