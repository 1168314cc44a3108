// A TCP relay that fails as networks do.

import { once } from "node:events";
import { connect, createServer } from "node:net";

/** `fault()` is asked about each chunk. It may answer `{ kind, part }`, where `part` of the chunk still gets through. */
export async function startRelay(t, target) {
  const sockets = new Set();
  const relay = { fault: () => undefined, isDown: false, attempts: 0 };
  const server = createServer({ noDelay: true }, (near) => {
    relay.attempts++;
    if (relay.isDown) return near.destroy();
    const far = connect({ port: target.port, host: "127.0.0.1", noDelay: true });
    const muted = new Set();
    const faults = {
      cut: () => [near, far].forEach((socket) => muted.add(socket) && socket.end()),
      // Neither end is told.
      silence: () => muted.add(near).add(far),
      oneWay: (from) => muted.add(from),
      // The server is not told.
      halfOpen: () => muted.add(near).add(far) && near.destroy(),
    };
    const forward = (from, to) => {
      sockets.add(from);
      from.on("error", () => {});
      from.on("close", () => muted.has(from) || to.end());
      from.on("data", (chunk) => {
        if (muted.has(from)) return;
        const { kind, part = 1 } = relay.fault() ?? {};
        to.write(chunk.subarray(0, Math.floor(part * chunk.length)));
        faults[kind]?.(from);
      });
    };
    forward(near, far);
    forward(far, near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  relay.url = `ws://127.0.0.1:${server.address().port}`;
  relay.goDown = () => {
    relay.isDown = true;
    sockets.forEach((socket) => socket.destroy());
  };
  t.after(() => {
    server.close();
    relay.goDown();
  });
  return relay;
}
