// Only type-checked. Each expected error shows that a type is not `any`.

import { Client, type CloseReason, type Position, View, codecs } from "mapbound";
import WebSocket from "ws";
import { Reply, Request } from "./messages.js";
import { Message, Numbers, type Tree } from "./samples.js";

const client = new Client("ws://localhost:7080", { sends: Request, receives: Reply, WebSocket });
const view = new View({ tickMs: 100 });

client.send({ type: "Login", map: 0, name: "Ann", password: null });
client.on("close", (reason: CloseReason) => reason.label);
client.on("message", (reply) => {
  if (reply.type === "View") view.apply(reply.value);
  if (reply.type === "Gold") reply.value satisfies bigint;
  // @ts-expect-error: only some variants have it
  reply.map;
});
client.on("moved", (url) => url.startsWith("wss") && view.clear());
view.on("spawn", (entity) => {
  view.positionOf(entity) satisfies Position;
  // @ts-expect-error: it is text
  entity.field(1, codecs.utf) satisfies number | undefined;
});

// @ts-expect-error: a long is a bigint
client.send({ type: "Give", to: "Bo", amount: 5 });
// @ts-expect-error: it has two axes
client.send({ type: "Appear", at: [1, 2, 3] });
// @ts-expect-error: there is no such event
client.on("opened", () => {});

new Client("ws://localhost:7080", { WebSocket: globalThis.WebSocket });

const raw = new Client("ws://localhost:7080");
raw.on("message", (body) => raw.send(body.subarray(1), { droppable: true }));
// @ts-expect-error: it takes bytes
raw.send("text");

const tree: Tree = { type: "Forest", value: [{ type: "Pair", value: [{ type: "Leaf" }, { type: "Leaf" }] }] };
Numbers.decode(Message.encode({ type: "Odd", type$: tree, object: {}, nothing: [] }))[8] satisfies bigint;
// @ts-expect-error: a forest holds trees
({ type: "Forest", value: [1] }) satisfies Tree;
// @ts-expect-error: the variant holds the struct of the same name
Message.encode({ type: "Point", value: { x: 1 } });
