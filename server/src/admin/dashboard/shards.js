// Shows the shards of the cluster. A shard that is alone has no such panel.

import { fillTable, find, mark, write } from "./dom.js";
import { LOAD_HIGH, count, counted, percent, time } from "./format.js";

/** @param {import("./api.js").Cluster | null} cluster */
export function showShards(cluster) {
  const panel = find("#shards");
  panel.hidden = !cluster;
  if (!cluster) return;
  const { shard, shards, connected, lease_left_secs: lease } = cluster;
  const up = shards.filter((it) => it.up);
  const players = up.reduce((sum, it) => sum + it.players, 0);
  write(find(".summary", panel), `${count(up.length)} of ${count(shards.length)} up · ${counted(players, "player")}`);
  const own = [
    lease > 0 ? `${time(lease)} of lease left` : "no lease, so play stands still and this list is old",
    connected ? "connected to NATS" : "not connected to NATS",
    `${counted(cluster.dropped, "message")} dropped`,
    counted(cluster.arrivals, "arrival"),
    counted(cluster.departures, "departure"),
  ];
  fillTable(panel, shards.map(row), `This is ${shard}: ${own.join(" · ")}`);
  mark(find(".note", panel), { bad: !connected || lease === 0 });
}

/** @param {import("./api.js").Shard} shard */
function row({ name, up, draining, addresses, players, maps, reactor_load: reactor, scene_load: scenes }) {
  if (!up) return { cells: [name, "down", ...Array(5).fill("–")], bad: true };
  const figures = [count(players), count(maps), percent(scenes), percent(reactor)];
  return {
    cells: [name, draining ? "draining" : "up", addresses[0] ?? "–", ...figures],
    share: reactor,
    bad: Math.max(reactor, scenes) > LOAD_HIGH,
  };
}
