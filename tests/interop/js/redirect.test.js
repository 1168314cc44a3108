// Following a Redirect, from scripted sockets.

import assert from "node:assert/strict";
import { test } from "node:test";
import { codecs } from "mapbound";
import { WELCOME, scripted } from "./scripted.js";
import { hex, unhex, until } from "./support.js";

const TICKET = "07".repeat(24);
const ARRIVE = `8000001a0a01${TICKET}`;
const digits = (number, bytes) => number.toString(16).padStart(2 * bytes, "0");
const control = (body) => unhex(digits(2 ** 31 + body.length / 2, 4) + body);
const utf = (text) => hex(codecs.utf.encode(text));

function redirect(received, ...addresses) {
  const list = digits(0x80 + addresses.length, 1) + addresses.map(utf).join("");
  return control(`09${TICKET}${digits(received, 8)}${list}`);
}

function arrive(socket) {
  socket.fire("open");
  assert.deepEqual(socket.sent, [ARRIVE]);
  socket.give(unhex(WELCOME));
}

/** All that a socket was sent after Arrive, but for pings. */
const played = (socket) => socket.sent.slice(1).filter((bytes) => !bytes.startsWith("8000000905"));

test("what the old shard did not receive goes to the new one, and the counts start again", (t) => {
  const noGrace = WELCOME.replace("0000ea60", "00000000");
  for (const welcome of [WELCOME, noGrace]) {
    const { client, socket, sockets, messages } = scripted(t, { welcome });
    client.on("moved", (url) => messages.push(url));
    for (const body of ["01", "02"]) client.send(unhex(body));
    socket.give(unhex(`00000001 aa ${hex(control(`06${"00".repeat(16)}`))}`));
    assert.notEqual(client.roundTrip, undefined);
    socket.give(redirect(5, "tcp://other:1", "ws://other:2"));
    client.send(unhex("03"));
    assert.deepEqual([client.state, client.roundTrip, sockets[1].url], ["moving", undefined, "ws://other:2"]);

    arrive(sockets[1]);
    sockets[1].give(unhex("00000002 bbcc"));
    assert.deepEqual(played(sockets[1]), ["00000001020000000103"]);
    assert.deepEqual(messages, ["aa", "ws://other:2", "bbcc"]);

    sockets[1].give(control(`0481${digits(10, 8)}`));
    client.cut();
    sockets[2].fire("open");
    assert.deepEqual([client.unacknowledgedBytes, sockets[2].url], [0, "ws://other:2"]);
    assert.ok(sockets[2].sent[0].endsWith(`81${digits(6, 8)}`));
  }
});

test("a session on TLS does not follow to cleartext", (t) => {
  const script = scripted(t, { url: "wss://unused" });
  script.socket.give(redirect(0, "ws://other:2", "tls://other:3"));
  assert.deepEqual([script.closed.label, script.sockets.length], ["not_moved", 1]);
  assert.match(script.closed.text, /no wss:\/\/ address/);
});

test("a client that is closed on its way arrives first", (t) => {
  const script = scripted(t);
  script.client.send(unhex("01"));
  script.socket.give(redirect(0, "ws://other:2"));
  script.client.close();
  assert.deepEqual([script.closed, script.client.send(unhex("02"))], [undefined, false]);
  arrive(script.sockets[1]);
  assert.deepEqual([played(script.sockets[1]), script.closed.label], [["0000000101", "8000000107"], "left"]);
});

test("a shard that cannot be reached is tried for a few seconds, and what is lost is reported", async (t) => {
  const script = scripted(t);
  script.client.send(unhex("01"));
  script.socket.give(redirect(0, "ws://one:1", "ws://two:2"));
  script.sockets[1].fire("error");
  assert.equal((await until(() => script.sockets[2])).url, "ws://two:2");
  const later = performance.now() + 6000;
  t.mock.method(performance, "now", () => later);
  script.sockets[2].fire("error");
  assert.deepEqual([script.closed.label, script.closed.unacknowledgedBytes], ["not_moved", 5]);
});

test("a ticket that is refused ends the session with the shard's reason", (t) => {
  const script = scripted(t);
  script.socket.give(redirect(0, "ws://other:2"));
  script.sockets[1].fire("open");
  script.sockets[1].give(control(`08${utf("bad_ticket")}${utf("no")}`));
  assert.deepEqual([script.closed.label, script.sockets.length], ["bad_ticket", 2]);
});
