// The plaza on Node's `ws`, tuned for CPU. It is started as `node plaza.js MAPS`, and prints the port that it chose.
//
// Maps tick in ten staggered phases. A map's tick is framed once, and that one buffer is written straight to each
// player's socket, which passes over the work that `send` would do for each of them.
const { WebSocketServer } = require("ws");

const [LOGIN, WELCOME, SAID] = [1, 101, 102];
const PHASES = 10;
const PHASE_MS = 10;
const BACKLOG = 4096;
const FINAL_BINARY = 0x82;

class Town {
  /** @type {Set<import("node:net").Socket>} */
  sockets = new Set();
  said = Buffer.allocUnsafe(4096);
  length = 0;

  /** Adds the bytes of `data` from `start` to `end`. @param {number} sender @param {Buffer} data
   * @param {number} start @param {number} end */
  say(sender, data, start, end) {
    const [at, size] = [this.length, 10 + end - start];
    if (at + size > this.said.length) this.said = Buffer.concat([this.said], 2 * (at + size));
    const { said } = this;
    said.writeUInt32BE(size - 4, at);
    said.writeUInt16BE(SAID, at + 4);
    said.writeUInt32BE(sender, at + 6);
    // For short messages a loop is quicker than the call into `copy`.
    for (let from = start, to = at + 10; from < end; ) said[to++] = data[from++];
    this.length += size;
  }

  flush() {
    if (this.length === 0) return;
    const frame = framed(this.said.subarray(0, this.length));
    for (const socket of this.sockets) socket.write(frame);
    this.length = 0;
  }
}

/** A whole binary WebSocket message. @param {Buffer} body */
function framed(body) {
  const extra = body.length < 126 ? 0 : body.length < 65536 ? 2 : 8;
  const frame = Buffer.allocUnsafe(2 + extra + body.length);
  frame[0] = FINAL_BINARY;
  frame[1] = extra === 0 ? body.length : extra === 2 ? 126 : 127;
  if (extra === 2) frame.writeUInt16BE(body.length, 2);
  if (extra === 8) frame.writeBigUInt64BE(BigInt(body.length), 2);
  body.copy(frame, 2 + extra);
  return frame;
}

/** @param {number} number @param {number} map */
function welcome(number, map) {
  const message = Buffer.allocUnsafe(14);
  message.writeUInt32BE(10, 0);
  message.writeUInt16BE(WELCOME, 4);
  message.writeUInt32BE(number, 6);
  message.writeUInt32BE(map, 10);
  return framed(message);
}

const towns = Array.from({ length: Number(process.argv[2]) }, () => new Town());
let players = 0;

/** Each WebSocket message holds one frame of the game's. @param {import("ws").WebSocket} client
 * @param {import("node:net").Socket} socket */
function serve(client, socket) {
  const number = players++;
  /** @type {Town | undefined} */
  let town;
  client.on("message", (/** @type {Buffer} */ data) => {
    if (town) {
      town.say(number, data, 6, data.length);
    } else if (data.readUInt16BE(4) === LOGIN) {
      const map = data.readUInt32BE(6);
      town = towns[map];
      town.sockets.add(socket);
      socket.write(welcome(number, map));
    }
  });
  client.on("close", () => town?.sockets.delete(socket));
  client.on("error", console.error);
}

let phase = 0;
let due = performance.now();

/** Keeps to the clock, where `setInterval` would drift and so tick less often than the other servers. */
function tick() {
  for (let map = phase; map < towns.length; map += PHASES) towns[map].flush();
  phase = (phase + 1) % PHASES;
  due += PHASE_MS;
  setTimeout(tick, Math.max(1, due - performance.now()));
}

const server = new WebSocketServer({
  host: "127.0.0.1",
  port: 0,
  backlog: BACKLOG,
  clientTracking: false,
  perMessageDeflate: false,
  skipUTF8Validation: true,
});
server.on("connection", (client, request) => serve(client, request.socket));
server.on("listening", () => {
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on ws://127.0.0.1:${address.port}`);
  tick();
});
