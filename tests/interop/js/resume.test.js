import assert from "node:assert/strict";
import { test } from "node:test";
import { startRelay } from "./relay.js";
import { bytesOf, connect, enter, seeded, startShard, until } from "./support.js";

const QUICK = { pingMs: 50, silenceMs: 400, retryMsMax: 100 };
const count = (player, event) => player.events.filter((name) => name === event).length;

test("no message is lost or repeated, either way, over a link that keeps failing", async (t) => {
  const seed = Number(process.env.SEED ?? 1);
  t.diagnostic(`SEED=${seed}`);
  const random = seeded(seed);
  const shard = await startShard(t, "limits.input_messages_per_sec=100000");
  const relay = await startRelay(t, shard);
  const [ann, bo] = [await enter(t, relay, "Ann", QUICK), await enter(t, shard, "Bo")];
  const kinds = ["cut", "silence", "oneWay", "halfOpen"];
  let faults = 0;
  relay.fault = () => (random() < 0.06 ? { kind: kinds[faults++ % kinds.length], part: random() } : undefined);

  const sent = { a: [], b: [] };
  const speak = (player, who) => {
    sent[who].push(`${who}${sent[who].length} ${"x".repeat(random() ** 8 * 3000)}`);
    assert.ok(player.say(sent[who].at(-1)));
  };
  await until(() => {
    speak(ann, "a");
    speak(bo, "b");
    ann.client.send({ type: "Emote", value: bytesOf("uncounted") }, { droppable: true });
    return count(ann, "resumed") >= 25;
  });
  relay.fault = () => undefined;

  await until(() => [ann, bo].every(({ said, closed }) => closed || said.length >= sent.a.length + sent.b.length));
  for (const { said, closed } of [ann, bo]) {
    assert.equal(closed, undefined);
    for (const who of ["a", "b"])
      assert.deepEqual(
        said.filter((text) => text[0] === who),
        sent[who],
      );
  }
  assert.match(ann.events.join(), /^open(,dropped,resumed)+(,dropped)?$/);
  t.diagnostic(`${sent.a.length} messages each way, through ${faults} faults`);
});

test("a listener may cut the connection between two messages that came together", async (t) => {
  const ann = await enter(t, await startShard(t), "Ann");
  ann.client.on("message", () => ann.said.length % 3 === 0 && ann.client.cut());
  const lines = Array.from({ length: 10 }, (_, index) => `line ${index}`);
  lines.forEach(ann.say);
  await until(() => ann.said.length >= lines.length);
  assert.deepEqual([ann.said, count(ann, "resumed")], [lines, 3]);
});

test("with timers that never fire, a session stays, acknowledges and resumes", async (t) => {
  const shard = await startShard(t, "resume.silence=2s", "resume.replay_bytes_max=65536");
  const ann = await enter(t, shard, "Ann", { pingMs: 1e9, silenceMs: 1e9 });
  for (let line = 0; line < 20; line++) ann.say("x".repeat(10_000));
  await until(() => ann.said.length === 20);
  const quietFrom = performance.now();
  await until(() => performance.now() - quietFrom > 3000);
  ann.client.cut();
  ann.say("still here");
  await until(() => ann.said.length === 21);
  assert.deepEqual(ann.events, ["open", "dropped", "resumed"]);
});

test("a resume that the server refuses ends the session", async (t) => {
  const [shard, other] = [await startShard(t), await startShard(t)];
  const target = { port: shard.port };
  const ann = await enter(t, await startRelay(t, target), "Ann");
  target.port = other.port;
  ann.client.cut();
  assert.equal(await ann.label(), "not_resumed");
  assert.deepEqual(ann.events, ["open", "dropped", "close"]);
});

test("attempts back off, and end with the grace", async (t) => {
  const relay = await startRelay(t, await startShard(t, "resume.grace=1s"));
  const ann = await enter(t, relay, "Ann");
  relay.goDown();
  assert.equal(await ann.label(), "disconnected");
  assert.ok(relay.attempts > 2 && relay.attempts < 9, `${relay.attempts} attempts`);
  assert.equal(await connect(t, relay).label(), "unreachable");
});

test("while dropped, droppable messages are discarded, and reliable ones are bounded", async (t) => {
  const relay = await startRelay(t, await startShard(t));
  const ann = await enter(t, relay, "Ann", { replayBytesMax: 1000 });
  relay.goDown();
  await until(() => ann.client.state === "dropped");
  assert.equal(ann.client.send({ type: "Purse" }, { droppable: true }), false);
  assert.deepEqual(
    [1, 2, 3].map(() => ann.say("x".repeat(400))),
    [true, true, false],
  );
  assert.equal(ann.closed.label, "backlog");
});

test("where the server does not resume, nothing is kept, and a drop is the end", async (t) => {
  const ann = await enter(t, await startShard(t, "resume.enabled=false"), "Ann", { replayBytesMax: 1000 });
  for (let line = 1; line <= 5; line++) {
    ann.say("x".repeat(400));
    await until(() => ann.said.length === line);
  }
  ann.client.cut();
  assert.deepEqual([ann.events, ann.closed.label], [["open", "close"], "disconnected"]);
});
