// A client on sockets that do what the test says.

import { Client } from "mapbound";
import { hex, unhex } from "./support.js";

export const WELCOME = `80000025 03 ${"00".repeat(24)} 0000ea60 0000000000000000`;

export function scripted(t, { url = "ws://unused", welcome = WELCOME, ...options } = {}) {
  const script = { sockets: [], messages: [] };
  class WebSocket extends EventTarget {
    bufferedAmount = 0;
    sent = [];
    constructor(url) {
      super();
      this.url = url;
      script.sockets.push(this);
    }
    send = (bytes) => this.sent.push(hex(bytes));
    close() {}
    fire = (name, fields) => this.dispatchEvent(Object.assign(new Event(name), fields));
    give = (bytes) => this.fire("message", { data: bytes.slice().buffer });
  }
  script.client = new Client(url, { WebSocket, ...options });
  script.client.on("message", (body) => script.messages.push(hex(body)));
  script.client.on("close", (reason) => (script.closed = reason));
  t.after(() => script.client.close());
  script.socket = script.sockets[0];
  script.socket.fire("open");
  script.socket.give(unhex(welcome));
  return script;
}
