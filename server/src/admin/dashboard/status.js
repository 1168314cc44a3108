// Shows `api/status`: the tiles, the charts, and the threads with their maps.

import { Chart } from "./chart.js";
import { copyOf, fillTable, find, mark, mirror, write, writeEach } from "./dom.js";
import { LOAD_HIGH, age, bandwidth, bytes, count, counted, percent, time } from "./format.js";
import { showShards } from "./shards.js";

/** @typedef {import("./api.js").Status} Status */
/** @typedef {(counter: (status: Status) => number) => number} Rate A counter's growth a second, or NaN. */

const players = new Chart("#players-chart", ["players", "queued"], count, 10);
const ticks = new Chart("#tick-chart", ["mean", "p99, estimated"], time, 0.001);
const traffic = new Chart("#bandwidth-chart", ["out", "in"], bandwidth, 1000);

/**
 * @param {Status} status
 * @param {Status | undefined} before The one from the poll before.
 */
export function showStatus(status, before) {
  // Counters start again with the shard.
  const secs = status.uptime_secs - (before?.uptime_secs ?? NaN);
  /** @type {Rate} */
  const rate = (counter) => (before && secs > 0 ? (counter(status) - counter(before)) / secs : NaN);
  const at = Date.now();
  players.add({ at, values: [status.players, status.queued_logins] });
  ticks.add({ at, values: tickTimes(status.tick_bounds_secs, rate) });
  traffic.add({ at, values: [rate((it) => it.bytes_out), rate((it) => it.bytes_in)] });
  showTiles(status, rate);
  showShards(status.cluster);
  mirror(
    find("#threads"),
    status.threads,
    () => copyOf("#thread"),
    (card, thread) => showThread(card, thread, status),
  );
  write(find("#shard"), `${location.host} · up ${age(status.uptime_secs)}`);
  const totals = [counted(status.tuples, "tuple"), bytes(status.tuple_bytes), counted(status.tuple_waiters, "waiter")];
  write(find("#tuple-totals"), totals.join(" · "));
}

/** Leaves a gap in the charts, for a poll that failed. */
export function showGap() {
  for (const chart of [players, ticks, traffic]) chart.add({ at: Date.now(), values: [NaN, NaN] });
}

/** @type {(figure: (blueprint: Status["blueprints"][number]) => number) => (status: Status) => number} */
const overBlueprints = (figure) => (status) => status.blueprints.reduce((sum, it) => sum + figure(it), 0);

/**
 * The mean and the 99th percentile of the ticks since the poll before. The percentile is interpolated in its bucket.
 * @param {number[]} bounds
 * @param {Rate} rate
 */
function tickTimes(bounds, rate) {
  const all = rate(overBlueprints((it) => it.ticks));
  const mean = rate(overBlueprints((it) => it.tick_secs)) / all;
  let rank = all * 0.99;
  for (const [bucket, upper] of bounds.entries()) {
    const [within, lower] = [rate(overBlueprints((it) => it.tick_counts[bucket])), bounds[bucket - 1] ?? 0];
    if (within >= rank) return [mean, lower + ((upper - lower) * rank) / within];
    rank -= within;
  }
  return [mean, Math.max(mean, ...bounds)];
}

/**
 * @param {Status} status
 * @param {Rate} rate
 */
function showTiles(status, rate) {
  const { store, hook_errors: errors, hook_panics: panics } = status;
  const [reactor, overruns] = [rate((it) => it.reactor_busy_secs), overBlueprints((it) => it.overruns)];
  const grows = (/** @type {(status: Status) => number} */ counter) => rate(counter) > 0;
  const saves = store.paused
    ? "play is paused"
    : `${counted(store.saves, "save")}, ${counted(store.failures, "failure")}`;
  /** @type {[label: string, figure: string, note: string, bad: boolean][]} */
  const tiles = [
    ["Players", count(status.players), counted(status.connections, "connection"), false],
    ["Tick overruns", count(overruns(status)), `${counted(status.maps_open, "map")} open`, grows(overruns)],
    ["Reactor load", percent(reactor), "of one core", reactor > LOAD_HIGH],
    ["Backlog", bytes(status.backlog_bytes), `${counted(status.dropped_messages, "message")} dropped`, false],
    ["Save lag", time(store.lag_secs), saves, store.paused || grows((it) => it.store.failures)],
    ["Hook errors", count(errors), counted(panics, "panic"), grows((it) => it.hook_errors + it.hook_panics)],
  ];
  mirror(
    find("#tiles"),
    tiles,
    () => copyOf("#tile"),
    (tile, [label, figure, note, bad]) => {
      writeEach("dt, dd", tile, [label, figure, note]);
      mark(tile, { bad });
    },
  );
}

/**
 * @param {HTMLElement} card
 * @param {Status["threads"][number]} thread
 * @param {Status} status
 */
function showThread(card, { thread, maps, players, load }, status) {
  const summary = [counted(maps, "map"), counted(players, "player"), `${percent(load)} of a core`];
  writeEach("h2, .summary", card, [`Scene thread ${thread}`, summary.join(" · ")]);
  mark(find(".bar", card), { share: load, bad: load > LOAD_HIGH });
  const rows = status.maps
    .filter((it) => it.thread === thread)
    .map((it) => ({
      cells: [
        `${it.blueprint} ${it.map}`,
        count(it.players),
        time(it.last_tick_secs),
        count(it.overruns),
        percent(it.load),
      ],
      share: it.load,
      bad: it.last_tick_secs > it.period_secs,
    }));
  fillTable(card, rows, maps > rows.length ? `Not listed: ${counted(maps - rows.length, "quieter map")}.` : "");
}
