// The crowd workload on Colyseus: positions are schema state, and a grid feeds each client's StateView.
// It listens on a free loopback port, and prints it.
const { Room, defineRoom, defineServer } = require("@colyseus/core");
const { Encoder, StateView } = require("@colyseus/schema");
const { WebSocketTransport } = require("@colyseus/ws-transport");
const { RADIUS, State, Walker } = require("./state.js");

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {InstanceType<typeof Walker>} Figure */
/** @typedef {import("@colyseus/core").Client & { walker: Figure, view: StateView, seen: Set<Figure> }} Viewer */
/** @typedef {{ state: InstanceType<typeof State> }} Options */

const TICK_MS = 100;
/** A walker stays in view up to here, as on mapbound. */
const STAYS_WITHIN = RADIUS * 1.1;

Encoder.BUFFER_SIZE = 8 << 20;

/** The key of the grid cell that is `dx` and `dy` cells from a point's. @param {Point} at */
const cell = (at, dx = 0, dy = 0) => (((at.x / RADIUS) | 0) + dx) * 1000 + ((at.y / RADIUS) | 0) + dy;

/** @param {Point} a @param {Point} b @param {number} reach */
const within = (a, b, reach) => (a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= reach * reach;

/** @param {Viewer} viewer @param {Map<number, Figure[]>} grid */
function updateView({ walker, seen, view }, grid) {
  for (const other of seen) {
    if (!within(walker, other, STAYS_WITHIN)) {
      seen.delete(other);
      view.remove(other);
    }
  }
  for (let dx = -1; dx <= 1; dx++) {
    for (let dy = -1; dy <= 1; dy++) {
      for (const other of grid.get(cell(walker, dx, dy)) ?? []) {
        if (within(walker, other, RADIUS) && !seen.has(other)) {
          seen.add(other);
          view.add(other);
        }
      }
    }
  }
}

/** @extends {Room<Options>} */
class Field extends Room {
  state = new State();

  onCreate() {
    this.patchRate = TICK_MS;
    this.onMessage("m", (client, /** @type {[number, number]} */ [x, y]) => {
      const { walker } = /** @type {Viewer} */ (client);
      walker.x = x;
      walker.y = y;
    });
    this.setTimestep(() => this.updateViews(), TICK_MS);
  }

  /** @param {import("@colyseus/core").Client} client @param {Point} at */
  onJoin(client, { x, y }) {
    const walker = new Walker().assign({ x, y });
    Object.assign(client, { walker, view: new StateView(), seen: new Set() });
    this.state.walkers.set(client.sessionId, walker);
  }

  updateViews() {
    const grid = Map.groupBy(this.state.walkers.values(), (walker) => cell(walker));
    for (const client of this.clients) {
      const viewer = /** @type {Viewer} */ (client);
      if (viewer.walker) updateView(viewer, grid);
    }
  }
}

const transport = new WebSocketTransport();
const server = defineServer({ transport, greet: false, rooms: { field: defineRoom(Field) } });
server.listen(0, "127.0.0.1").then(() => {
  const address = /** @type {import("node:net").AddressInfo} */ (transport.server?.address());
  console.log(`listening on tcp://127.0.0.1:${address.port}`);
});
