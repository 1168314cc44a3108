// Following a session between two real shards. It needs PostgreSQL and NATS.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { enter, startShard, until } from "./support.js";

const FIELD = 100_000;

/** Plaza 0 is on the first, and plaza 1 on the second. */
async function startPair(t) {
  const folder = mkdtempSync(join(tmpdir(), "services-"));
  const services = (verb) => execFileSync(process.env.MAPBOUND_SERVICES, [verb, folder], { encoding: "utf8" });
  t.after(() => {
    services("crash");
    rmSync(folder, { recursive: true });
  });
  const exported = services("start");
  const [store, nats] = ["STORE", "NATS"].map((name) => exported.match(`MAPBOUND_${name}=(.*)`)[1]);
  const shared = [`store.url=${store}`, `cluster.nats=${nats}`, "game.plaza.count=1", "maps.plaza.tick=10ms"];
  const start = (name, first) => startShard(t, ...shared, `cluster.shard=${name}`, `game.plaza.first=${first}`);
  const far = await start("far", 1);
  return { far, near: await start("near", 0) };
}

/** Asks until the shards have heard of each other. */
async function cross(player, map) {
  for (const start = Date.now(); ; await sleep(50)) {
    player.replies.length = 0;
    player.client.send({ type: "Travel", map });
    const reply = await until(() => player.replies[0] ?? player.closed);
    if (reply.type === "Welcome") return;
    assert.ok(reply.type === "Refused" && Date.now() - start < 10_000, JSON.stringify(reply));
  }
}

test("a client follows its session between shards", async (t) => {
  const { near, far } = await startPair(t);
  const ann = await enter(t, near, "Ann");
  for (const map of [1, 0]) await cross(ann, map);

  await t.test("with messages right behind each move arriving once and in order", async () => {
    const [heard, expected] = [[], []];
    ann.client.on("moved", (url) => heard.push(url));
    ann.client.on("message", (reply) => heard.push(reply.map ?? (reply.text && Buffer.from(reply.text).toString())));
    for (const [leg, map] of [1, 0, 1, 0, 1].entries()) {
      const lines = Array.from({ length: 100 }, (_, line) => `${leg} ${line}`.padEnd(120));
      ann.client.send({ type: "Travel", map });
      lines.forEach(ann.say);
      expected.push([near, far][map].url, map, ...lines);
    }
    await until(() => heard.length >= expected.length || ann.closed);
    assert.deepEqual(heard, expected);
  });

  await t.test("and resumes at the new one", async () => {
    ann.client.cut();
    ann.say("back");
    await until(() => ann.said.at(-1) === "back" || ann.closed);
    assert.deepEqual([ann.events, ann.client.url], [["open", "dropped", "resumed"], far.url]);
  });

  await t.test("and delivers there what it sent before it was closed on the way", async () => {
    const bo = await enter(t, near, "Bo");
    bo.client.send({ type: "Travel", map: 1 });
    // It is on its way for less time than `until` sleeps.
    const isWaiting = () => bo.client.state === "open" && bo.replies.length === 1;
    while (isWaiting()) await new Promise(setImmediate);
    assert.equal(bo.client.state, "moving");
    bo.say("goodbye");
    bo.client.close();
    await until(() => ann.said.at(-1) === "goodbye");
    assert.equal(await bo.label(), "left");
  });

  await t.test("and forgets the old one's view", async () => {
    const cy = await enter(t, near, "Cy", { map: FIELD });
    await until(() => cy.view.own);
    cy.client.on("moved", () => cy.view.clear());
    await cross(cy, 1);
    assert.equal(cy.view.entities.size, 0);
    cy.client.send({ type: "Travel", map: FIELD });
    await until(() => cy.view.own);
  });
});
