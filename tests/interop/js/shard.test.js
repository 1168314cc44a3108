import assert from "node:assert/strict";
import { test } from "node:test";
import { codecs } from "mapbound";
import { bytesOf, connect, enter, startShard, unhex, until } from "./support.js";

const STEPPE = 100_004;

test("players chat, reliably and droppably, and learn the round trip and the clock", async (t) => {
  const shard = await startShard(t);
  const [ann, bo] = [await enter(t, shard, "Ann"), await enter(t, shard, "Bo 😀")];
  ann.say("hello");
  ann.client.send({ type: "Emote", value: bytesOf("waves") }, { droppable: true });
  assert.deepEqual(await bo.reply("Emoted"), { type: "Emoted", from: ann.number, text: bytesOf("waves") });
  assert.deepEqual(bo.said, ["hello"]);
  bo.client.send({ type: "Whisper", to: "Ann", text: bytesOf("psst") });
  assert.equal((await ann.reply("Whispered")).from, "Bo 😀");

  await until(() => ann.client.roundTrip && bo.client.roundTrip);
  const now = performance.now();
  const apart = Math.abs(ann.client.serverTime(now) - bo.client.serverTime(now));
  // The server's clock is read once for a pass of its loop, so it can be a little old.
  assert.ok(apart <= ann.client.roundTrip + bo.client.roundTrip + 100, `the clocks are ${apart} ms apart`);
  await until(() => ann.client.unacknowledgedBytes === 0);
  assert.ok(ann.client.bytesSent > 0 && ann.client.bytesReceived > 0);
});

test("views match where the players have walked, across a cut, and lose who leaves", async (t) => {
  const shard = await startShard(t);
  const players = await Promise.all(["A", "B", "C"].map((name) => enter(t, shard, name, { map: STEPPE })));
  const spot = (index, step) => [1000 + index * 20 + step / 2, 2000 - step / 16];
  const seen = ({ view }) =>
    [...view.entities.values()].map((it) => `${it.field(1, codecs.utf)} ${view.positionOf(it)}`);
  players.forEach(({ client }, index) => client.send({ type: "Appear", at: spot(index, 0) }));
  for (let number = 1; number <= 10; number++) {
    players.forEach(({ client }, index) => client.send({ type: "Move", number, to: spot(index, number) }));
    if (number === 5) players[0].client.cut();
    await until(() => players.every(({ view }) => view.lastInput === number));
  }
  const expected = ["A", "B", "C"].map((name, index) => `${name} ${spot(index, 10)},0`).join();
  await until(() => players.every((player) => seen(player).sort().join() === expected));

  players[2].client.close();
  await until(() => players[0].view.entities.size === 2);
  players[0].client.send({ type: "Travel", map: 0 });
  await until(() => players[0].view.entities.size === 0);
});

test("closing frees the name at once, with no grace", async (t) => {
  const shard = await startShard(t, "resume.grace=1h");
  const [ann, bo] = [await enter(t, shard, "Ann"), await enter(t, shard, "Bo")];
  ann.say("bye");
  ann.client.close();
  assert.deepEqual([ann.events, ann.closed.label, ann.say("more")], [["open", "close"], "left", false]);
  await until(() => bo.said.length > 0);
  await until(() => bo.client.send({ type: "Whisper", to: "Ann", text: bytesOf("?") }) && bo.replies.length > 1);
  assert.equal(bo.replies[1].type, "Refused");
});

test("the server's reasons for closing arrive, after its farewell", async (t) => {
  const shard = await startShard(t);
  const ann = await enter(t, shard, "Ann");
  const twin = connect(t, shard);
  twin.logIn("Ann");
  assert.equal(await twin.label(), "already_online");
  assert.equal(twin.replies[0].type, "Refused");
  assert.match(twin.closed.text, /\w+ \w+/);

  const raw = connect(t, shard, { sends: undefined });
  raw.client.send(unhex("0001 00000000 8252 80"));
  await raw.reply("Welcome");
  raw.client.send(unhex("7777"));
  assert.equal(await raw.label(), "bad_message");

  shard.stop();
  assert.equal(await ann.label(), "shutdown");
  assert.deepEqual(ann.events, ["open", "close"]);
});

test("a message that the bindings cannot read ends the session, and says why", async (t) => {
  const player = connect(t, await startShard(t), { receives: codecs.u8 });
  player.logIn("Ann");
  assert.equal(await player.label(), "bad_message");
  assert.match(player.closed.text, /bytes are left/);
});

test("a login waits in the queue for longer than the silence limit", async (t) => {
  const shard = await startShard(t, "limits.players_max=1");
  const ann = await enter(t, shard, "Ann");
  const bo = connect(t, shard, { pingMs: 50, silenceMs: 5000 });
  bo.logIn("Bo");
  // The server reads nothing behind this until the login ends, not even pings.
  bo.say("at last");
  await bo.reply("Queued");
  const queuedAt = performance.now();
  await until(() => performance.now() - queuedAt > 6000);
  ann.client.close();
  await until(() => bo.said.length > 0 || bo.closed);
  assert.deepEqual([bo.said, bo.events], [["at last"], ["open"]]);
});
