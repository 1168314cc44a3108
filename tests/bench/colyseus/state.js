// What the Colyseus peer replicates. Each client is sent only the walkers in its StateView.
const { schema, t } = require("@colyseus/schema");

const RADIUS = 100;
const Walker = schema({ x: t.float32(), y: t.float32() }, "Walker");
const State = schema({ walkers: t.map(Walker).view() }, "State");

module.exports = { RADIUS, State, Walker };
