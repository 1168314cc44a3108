// Logs a guest in as soon as the page opens, and runs the frames.

import { Chat } from "./chat.js";
import { byId, dialogById, inputById, onSubmit, show } from "./dom.js";
import { Hud } from "./hud.js";
import { Input } from "./input.js";
import { FIELD } from "./places.js";
import { Purse } from "./purse.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";

const HUD_EVERY_MS = 250;
/** The shard frees a name in the tick after its player has left. */
const NAME_FREED_MS = 400;

const MOODS = [
  "Bold",
  "Brisk",
  "Calm",
  "Clever",
  "Jolly",
  "Keen",
  "Lucky",
  "Merry",
  "Nimble",
  "Quiet",
  "Sunny",
  "Swift",
];
const BEASTS = ["Badger", "Crane", "Finch", "Fox", "Hare", "Heron", "Lynx", "Marten", "Newt", "Otter", "Owl", "Stoat"];

const canvas = /** @type {HTMLCanvasElement} */ (byId("stage"));
const gate = dialogById("gate");
const stage = new Stage(canvas);
const input = new Input(canvas, inputById("line"));
const chat = new Chat();
const purse = new Purse(chat);
const hud = new Hud(chat, (name) => purse.offer(name));
let session = start(guestName(), null);

function guestName() {
  /** @param {number} below */
  const roll = (below) => Math.floor(Math.random() * below);
  return `${MOODS[roll(MOODS.length)]} ${BEASTS[roll(BEASTS.length)]} ${10 + roll(90)}`;
}

/** @param {string} name @param {string | null} password */
function start(name, password) {
  const started = new Session(name, password);
  for (const panel of [chat, purse, hud]) panel.follow(started);
  started.client.on("close", ({ label, text }) => label !== "left" && openGate(`Disconnected: ${text}`));
  return started;
}

/** @param {string} reason */
function openGate(reason) {
  show("reason", reason);
  inputById("name").value = session.name;
  byId("stay").hidden = session.client.state === "closed";
  if (!gate.open) gate.showModal();
  inputById("name").select();
}

onSubmit("login", () => {
  const [name, password] = [inputById("name").value, inputById("password").value || null];
  const wait = session.client.state === "closed" ? 0 : NAME_FREED_MS;
  inputById("password").value = "";
  gate.close();
  session.client.close();
  setTimeout(() => {
    session.client.close();
    session = start(name, password);
  }, wait);
});
byId("stay").addEventListener("click", () => gate.close());
byId("account").addEventListener("click", () => openGate(""));
byId("tunnel").addEventListener("click", () => session.client.cut());
byId("home").addEventListener("click", () => session.client.send({ type: "Travel", map: FIELD }));
// A button that was clicked would keep the focus, and take the Enter that is meant for the chat.
for (const panel of document.querySelectorAll("nav, aside"))
  panel.addEventListener("mousedown", (event) => event.preventDefault());
// A page that comes back from the browser's history has said goodbye already.
addEventListener("pageshow", (event) => event.persisted && location.reload());

setInterval(() => hud.refresh(session, performance.now()), HUD_EVERY_MS);

let before = performance.now();
requestAnimationFrame(function frame() {
  requestAnimationFrame(frame);
  const [now, press] = [performance.now(), input.takePress()];
  session.advance(input.heading(), press && stage.toWorld(press), now - before, now);
  stage.draw(session, (name) => chat.speech(name, now), now);
  before = now;
});
