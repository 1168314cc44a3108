// What the tests share. Whatever is started here ends with the test that started it.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, View } from "mapbound";
import WsWebSocket from "ws";
import { Reply, Request } from "./messages.js";

/** Node's own, which is the client's default, or that of the `ws` package. */
const WebSocket = process.env.TEST_WEBSOCKET === "ws" ? WsWebSocket : undefined;

export const hex = (bytes) => Buffer.from(bytes).toString("hex");
export const unhex = (digits) => Uint8Array.fromHex(digits.replaceAll(" ", ""));
export const bytesOf = (text) => new TextEncoder().encode(text);

export function rows(file) {
  const lines = readFileSync(file, "utf8").split("\n").filter(Boolean);
  return lines.map((line) => line.split("\t"));
}

export async function until(condition) {
  for (const start = Date.now(); !condition(); await sleep(5)) {
    if (Date.now() - start > 60_000) throw new Error(`it never came true: ${condition}`);
  }
  return condition();
}

/** Numbers from 0 to 1. */
export function seeded(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

let stores = 0;

export async function startShard(t, ...settings) {
  const all = [`store.url=sqlite:shard-${process.pid}-${stores++}.db`, ...settings];
  const flags = ["serve", "--ws", "127.0.0.1:0", "--log-level", "error"];
  const child = spawn(process.env.MAPBOUND_BINARY, [...flags, ...all.flatMap((each) => ["--set", each])], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => child.kill("SIGKILL"));
  for await (const line of createInterface(child.stdout)) {
    const [, url, port] = line.match(/^listening on (ws:.*:(\d+))$/) ?? [];
    if (url) return { url, port: Number(port), stop: () => child.kill("SIGTERM") };
  }
  throw new Error("the shard did not start");
}

/** A client of the demo, with all that it has been told. */
export function connect(t, { url }, options) {
  const client = new Client(url, { sends: Request, receives: Reply, WebSocket, ...options });
  const player = { client, view: new View(), replies: [], said: [], events: [], closed: undefined };
  client.on("message", (reply) => {
    if (reply.type === "View") player.view.apply(reply.value);
    else if (reply.type === "Said") player.said.push(Buffer.from(reply.text).toString());
    else player.replies.push(reply);
  });
  for (const name of ["open", "dropped", "resumed", "close"]) client.on(name, () => player.events.push(name));
  client.on("close", (reason) => (player.closed = reason));
  player.say = (text) => client.send({ type: "Say", value: bytesOf(text) });
  player.logIn = (name, map = 0) => client.send({ type: "Login", map, name, password: null });
  player.reply = (type) => until(() => player.replies.find((reply) => reply.type === type));
  player.label = async () => (await until(() => player.closed)).label;
  t.after(() => client.close());
  return player;
}

export async function enter(t, server, name, { map, ...options } = {}) {
  const player = connect(t, server, options);
  player.logIn(name, map);
  player.number = (await player.reply("Welcome")).number;
  return player;
}
