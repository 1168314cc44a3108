// What the Colyseus peer replicates. Each client is sent only the walkers in its StateView.
const { schema } = require("@colyseus/schema");

const RADIUS = 100;
const Walker = schema({ x: "float32", y: "float32" });
const State = schema({ walkers: { map: Walker, view: true } });

module.exports = { RADIUS, State, Walker };
