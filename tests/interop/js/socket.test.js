// What a shard does not do on demand, from a scripted socket.

import assert from "node:assert/strict";
import { test } from "node:test";
import { WELCOME, scripted } from "./scripted.js";
import { hex, unhex, until } from "./support.js";

function fakePage(t) {
  const page = new EventTarget();
  globalThis.addEventListener = page.addEventListener.bind(page);
  t.after(() => delete globalThis.addEventListener);
  return (name) => page.dispatchEvent(new Event(name));
}

test("frames may be split anywhere between WebSocket messages", (t) => {
  const stream = unhex("00000003 010203 00000001 04 80000009 05 0000000000000007 00000002 0506");
  for (let size = 1; size <= stream.length; size++) {
    const { socket, messages } = scripted(t);
    for (let at = 0; at < stream.length; at += size) socket.give(stream.subarray(at, at + size));
    assert.deepEqual(messages, ["010203", "04", "0506"]);
    assert.ok(socket.sent.includes(hex(unhex("80000011 06 0000000000000007 0000000000000000"))));
  }
});

test("a server that breaks the rules is left, with a reason", (t) => {
  for (const bad of ["7fffffff", "80000001 63", "80000001 07", "8000000a 04 81 0000000000000009", WELCOME]) {
    const script = scripted(t);
    script.socket.give(unhex(bad));
    assert.equal(script.closed.label, "bad_frame", bad);
  }
});

test("a page that is left says Bye", (t) => {
  const fire = fakePage(t);
  const script = scripted(t);
  fire("pagehide");
  assert.deepEqual([script.socket.sent.at(-1), script.closed.label], ["8000000107", "left"]);
});

test("a page that is back online does not wait out its pause", (t) => {
  const fire = fakePage(t);
  const { client, sockets } = scripted(t);
  sockets[0].fire("close");
  sockets[1].fire("error");
  assert.equal(sockets.length, 2);
  fire("online");
  fire("visibilitychange");
  assert.equal(sockets.length, 3);
  client.close();
  fire("online");
  assert.equal(sockets.length, 3);
});

test("a timer that fires very late is not taken for silence, and a slow replay gets longer", async (t) => {
  const { client, socket, sockets } = scripted(t, { pingMs: 1, silenceMs: 30_000 });
  const later = performance.now() + 60_000;
  const clock = t.mock.method(performance, "now", () => later);
  const before = socket.sent.length;
  await until(() => socket.sent.length > before);
  assert.equal(client.state, "open");
  clock.mock.mockImplementation(() => later + 30_001);
  await until(() => client.state === "dropped");

  sockets[1].fire("open");
  sockets[1].give(unhex(WELCOME));
  await until(() => sockets[1].sent.length > 3);
  clock.mock.mockImplementation(() => later + 80_000);
  const pings = sockets[1].sent.length;
  await until(() => sockets[1].sent.length > pings || client.state !== "open");
  assert.equal(client.state, "open");
});

test("a resume sends again just what is unacknowledged, however much that is", (t) => {
  const frames = Array.from({ length: 10 }, (_, index) => `000000010${index}`);
  for (let count = 0; count < frames.length; count++) {
    const { client, sockets } = scripted(t);
    frames.forEach((_, index) => client.send(Uint8Array.of(index)));
    client.cut();
    sockets[1].fire("open");
    sockets[1].give(unhex(WELCOME.slice(0, -2) + hex([5 * count])));
    assert.equal(sockets[1].sent.at(-1), frames.slice(count).join(""));
  }
});
