// A TCP relay on loopback that fails as a link does in a tunnel.

import { once } from "node:events";
import { connect, createServer } from "node:net";

/** @param {string} url Where it leads. */
export async function relay(url) {
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  /** @type {(() => void)[] | undefined} New connections, which wait while the link is down. */
  let waiting;
  /** @param {import("node:net").Socket} near */
  function join(near) {
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on("data", (bytes) => waiting || to.write(bytes));
      from.on("error", () => to.destroy()).on("close", () => (sockets.delete(from), to.end()));
    }
  }
  const server = createServer((near) => {
    near.on("error", () => near.destroy());
    if (waiting) waiting.push(() => join(near));
    else join(near);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    url: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`,
    /** Swallows all that is sent, and neither end knows. */
    fade: () => void (waiting = []),
    /** Breaks the connections. */
    cut: () => sockets.forEach((socket) => socket.destroy()),
    /** Lets new connections through again. */
    mend() {
      const held = waiting ?? [];
      waiting = undefined;
      held.forEach((go) => go());
    },
  };
}
