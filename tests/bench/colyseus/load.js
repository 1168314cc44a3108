// Walks bots over the Colyseus peer at 10 units a second, in a square that puts 100 of them in a view circle, and
// prints one JSON line of figures. Only a few bots decode what they are sent, to time their neighbours' moves.
//
//     node load.js PORT SERVER_PID PLAYERS WARM_SECS SECS
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Decoder } = require("@colyseus/schema");
const { WebSocket } = require("ws");
const { RADIUS, State } = require("./state.js");

/**
 * @typedef {object} Bot
 * @property {number} x
 * @property {number} y
 * @property {number} heading
 * @property {WebSocket} socket
 * @property {boolean} joined
 * @property {{ x: number, y: number, due: number }[]} steps Every move sent, with the time it was scheduled for.
 */

const [JOIN_ROOM, ROOM_DATA, ROOM_STATE, ROOM_STATE_PATCH] = [10, 13, 14, 15];
const BOTS_IN_VIEW = 100;
const WATCHERS = 10;
/** Each bot moves on one beat in ten. */
const [BEAT_MS, BEATS_A_MOVE] = [10, 10];

const [port, pid, players, warmSecs, secs] = process.argv.slice(2).map(Number);
const side = Math.sqrt((players / BOTS_IN_VIEW) * Math.PI) * RADIUS;
/** @type {Map<string, Bot>} */
const bots = new Map();
const tally = { bytes: 0, latencies: /** @type {number[]} */ ([]) };

/** @param {string} cause @returns {never} */
function fail(cause) {
  console.error(cause);
  process.exit(1);
}

/** The seconds of CPU that the server and this process have used. */
function cpuTimes() {
  const tasks = `/proc/${pid}/task`;
  const nanos = fs.readdirSync(tasks).map((task) => parseInt(fs.readFileSync(`${tasks}/${task}/schedstat`, "utf8")));
  const { user, system } = process.cpuUsage();
  return { server: nanos.reduce((sum, each) => sum + each) / 1e9, load: (user + system) / 1e6 };
}

/** Keeps a bot's view, and times each move of its neighbours until that move or a later one is seen. @param {Bot} bot */
function watch(bot) {
  const decoder = new Decoder(new State());
  /** @type {WeakMap<object, number>} */
  const lastSteps = new WeakMap();
  bot.socket.on("message", (/** @type {Buffer} */ data) => {
    if (data[0] !== ROOM_STATE && data[0] !== ROOM_STATE_PATCH) return;
    const now = performance.now();
    decoder.decode(data, { offset: 1 });
    decoder.state.walkers?.forEach((walker, id) => {
      const neighbour = bots.get(id);
      if (!neighbour || neighbour === bot) return;
      const step = neighbour.steps.findLastIndex(({ x, y }) => x === walker.x && y === walker.y);
      if (step < 0) return;
      const last = lastSteps.get(walker) ?? step;
      for (const { due } of neighbour.steps.slice(last + 1, step + 1)) tally.latencies.push(now - due);
      lastSteps.set(walker, Math.max(last, step));
    });
  });
}

async function join() {
  const at = { x: Math.random() * side, y: Math.random() * side };
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(at) };
  const response = await fetch(`http://127.0.0.1:${port}/matchmake/joinOrCreate/field`, request);
  const { processId, roomId, sessionId } = await response.json();
  const socket = new WebSocket(`ws://127.0.0.1:${port}/${processId}/${roomId}?sessionId=${sessionId}`);
  /** @type {Bot} */
  const bot = { ...at, heading: Math.random() * 2 * Math.PI, socket, joined: false, steps: [] };
  socket.on("close", (code) => fail(`the server closed a connection with code ${code}`));
  socket.on("message", (/** @type {Buffer} */ data) => {
    tally.bytes += data.length;
    if (data[0] === JOIN_ROOM) {
      socket.send(Buffer.from([JOIN_ROOM]));
      bot.joined = true;
    }
  });
  if (bots.size < WATCHERS) watch(bot);
  bots.set(sessionId, bot);
}

/** Takes a step of one unit, bouncing off the edges as mapbound's bots do. @param {Bot} bot @param {number} due */
function step(bot, due) {
  const isOutside = (/** @type {number} */ axis) => axis < 0 || axis > side;
  bot.heading += Math.random() * 0.4 - 0.2;
  if (isOutside(bot.x + Math.cos(bot.heading))) bot.heading = Math.PI - bot.heading;
  if (isOutside(bot.y + Math.sin(bot.heading))) bot.heading = -bot.heading;
  bot.x = Math.fround(bot.x + Math.cos(bot.heading));
  bot.y = Math.fround(bot.y + Math.sin(bot.heading));
  bot.steps.push({ x: bot.x, y: bot.y, due });
  // The type "m", then [x, y] in MessagePack.
  const message = Buffer.from([ROOM_DATA, 0xa1, 0x6d, 0x92, 0xca, 0, 0, 0, 0, 0xca, 0, 0, 0, 0]);
  message.writeFloatBE(bot.x, 5);
  message.writeFloatBE(bot.y, 10);
  bot.socket.send(message);
}

/** Follows a fixed schedule, so that a late beat does not lower the rate. */
async function walk() {
  const [walkers, start] = [[...bots.values()], performance.now()];
  for (let beat = 0; ; beat++) {
    const due = start + beat * BEAT_MS;
    await sleep(Math.max(0, due - performance.now()));
    for (let index = beat % BEATS_A_MOVE; index < walkers.length; index += BEATS_A_MOVE) {
      if (walkers[index].joined) step(walkers[index], due);
    }
  }
}

async function main() {
  while (bots.size < players) await join();
  walk();
  await sleep(warmSecs * 1000);
  const [before, start] = [cpuTimes(), performance.now()];
  Object.assign(tally, { bytes: 0, latencies: [] });
  await sleep(secs * 1000);
  const [after, elapsed] = [cpuTimes(), (performance.now() - start) / 1000];
  if (bots.values().some((bot) => !bot.joined)) fail("a bot never joined the room");
  if (tally.latencies.length === 0) fail("no bot saw a neighbour move");
  const latencies = Float64Array.from(tally.latencies).sort();
  const figures = {
    cpu: (after.server - before.server) / elapsed,
    load_cpu: (after.load - before.load) / elapsed,
    bytes_per_client_sec: tally.bytes / elapsed / players,
    p50_ms: latencies[Math.floor(latencies.length * 0.5)],
    p99_ms: latencies[Math.floor(latencies.length * 0.99)],
  };
  console.log(JSON.stringify(figures));
  process.exit(0);
}

main();
