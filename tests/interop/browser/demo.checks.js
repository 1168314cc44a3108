// Plays the demo's page as people would, on a desktop and on a phone.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { relay } from "./relay.js";
import { DESKTOP, PHONE, check, launch, serve, until } from "./support.js";

/** @typedef {import("playwright-core").Page} Page */

const LINK = /^play at (\S+)\n/m;
const ANN = "<b>Ann</b><img src=x>";
const MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script> &amp; é🙂';

/** @param {Page} page @param {string} selector @param {string | RegExp} text */
const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
/** @param {Page} page @param {string} state */
const isIn = (page, state) => page.locator(`body[data-state=${state}]`).waitFor();
/** @param {Page} page @param {string} name @param {string} place */
const sees = (page, name, place) =>
  page.locator(`#nearby button[title^="At ${place}."]`).filter({ hasText: name }).waitFor({ state: "attached" });
/** @param {Page} page */
const lines = (page) => page.locator("#log .said .text").allTextContents();

/** @param {Page} page @param {string} text */
async function say(page, text) {
  await page.fill("#line", text);
  await page.press("#line", "Enter");
}

/** @param {Page} page @param {string} name @param {string} password */
async function signIn(page, name, password) {
  if (!(await page.isVisible("#gate"))) await page.click("#account");
  await page.fill("#name", name);
  await page.fill("#password", password);
  await page.press("#password", "Enter");
}

/** Holds a key until the page shows something. @param {Page} page @param {string} key @param {string} selector @param {string | RegExp} text */
async function walk(page, key, selector, text) {
  await page.keyboard.down(key);
  await shows(page, selector, text);
  await page.keyboard.up(key);
}

/** Taps so many units from the player, on a phone. @param {Page} page @param {number} x @param {number} y */
const tap = (page, x, y) => page.touchscreen.tap(PHONE.viewport.width / 2 + 4 * x, PHONE.viewport.height / 2 + 4 * y);

const browser = await launch();
const yard = await serve(
  ["--ws", "127.0.0.1:0", "--set", `game.field.map=${resolve("yard.tmx")}`, "--set", "limits.players_max=2"],
  LINK,
);
const tunnel = await relay(yard.url);
const [ann, bob] = [await browser.open(tunnel.url, DESKTOP), await browser.open(yard.url, PHONE)];

await check("opening the link enters the field, with no click", async () => {
  for (const page of [ann, bob]) await shows(page, "#position", "20, 4");
  for (const [meter, text] of Object.entries({ ping: /^\d+ ms/, down: /^[1-9]/, up: /^[1-9]/ }))
    await shows(ann, `#${meter}`, text);
});

await check("a password registers a name, with 1,000 gold", async () => {
  await signIn(ann, ANN, "a long secret");
  await shows(ann, "#gold", "1,000 gold");
  await signIn(bob, "Bob", "another secret");
  await shows(bob, "#gold", "1,000 gold");
});

await check("a key walks up to a wall of the shard's own map, and the other page sees it", async () => {
  await sees(bob, ANN, "20, 4");
  await walk(ann, "ArrowRight", "#position", "30, 4");
  await sees(bob, ANN, "30, 4");
});

await check("a tap walks round the wall, and the other page sees it", async () => {
  await tap(bob, 24, 0);
  await sees(ann, "Bob", "44, 4");
});

await check("a name and a line that hold HTML stay text", async () => {
  await say(ann, MARKUP);
  for (const page of [ann, bob]) {
    await shows(page, "#log .said .who", ANN);
    assert.deepEqual(await lines(page), [MARKUP]);
    assert.equal(await page.locator(":is(#log, #nearby, #me) :is(img, b, script)").count(), 0);
  }
});

await check("a cut connection shows, and then resumes with no line lost or repeated", async () => {
  tunnel.fade();
  await say(ann, "swallowed on the way up");
  await say(bob, "swallowed on the way down");
  await shows(bob, "#log", "way down");
  tunnel.cut();
  await shows(ann, "#banner", "Reconnecting");
  await say(ann, "said in the tunnel");
  await say(bob, "said to the tunnel");
  await shows(bob, "#log", "said to the tunnel");
  tunnel.mend();
  await isIn(ann, "open");
  await say(ann, "back");
  const expected = [
    MARKUP,
    "swallowed on the way down",
    "said to the tunnel",
    "swallowed on the way up",
    "said in the tunnel",
    "back",
  ];
  for (const page of [ann, bob]) {
    await shows(page, "#log .text", /^back$/);
    assert.deepEqual(await lines(page), expected);
  }
  await shows(ann, "#position", "30, 4");
});

await check("a player walks before the shard has heard of it, and the two agree afterwards", async () => {
  tunnel.fade();
  await walk(ann, "KeyS", "#position", /^30, \d\d$/);
  await sees(bob, ANN, "30, 4");
  tunnel.cut();
  tunnel.mend();
  await until("both pages to show one place", async () => {
    const place = await ann.textContent("#position");
    return place !== "30, 4" && (await bob.getAttribute("#nearby button", "title"))?.startsWith(`At ${place}.`);
  });
});

await check("a portal leads to the dungeon, which has ground to walk on", async () => {
  await walk(ann, "KeyA", "#place", "The Dungeon");
  await walk(ann, "ArrowUp", "#position", /^1\d\d, \d\d$/);
  await bob.waitForSelector("#nearby li", { state: "detached" });
  await ann.click("#home");
  await sees(bob, ANN, "20, 4");
});

await check("a plaza has only talk, and the steppe has ground", async () => {
  await tap(bob, 8, 0);
  await bob.waitForSelector("#plaza");
  await bob.tap("#home");
  await shows(bob, "#position", "20, 4");
  // A tap leads nowhere until the chart has come.
  await walk(bob, "ArrowRight", "#position", "30, 4");
  await tap(bob, 22, 16);
  await shows(bob, "#position", "100, 100");
  await walk(bob, "ArrowRight", "#position", /^1[1-9]\d, 100$/);
  await bob.tap("#home");
  await shows(bob, "#position", "20, 4");
});

await check("gold passes from one page to the other, and too much is refused", async () => {
  for (const [amount, notice] of [
    ["250", "250 gold lighter"],
    ["751", "Refused"],
  ]) {
    await ann.click("#give");
    await ann.fill("#to", "bob");
    await ann.fill("#amount", amount);
    await ann.press("#amount", "Enter");
    await shows(ann, "#log .notice", notice);
  }
  await shows(ann, "#gold", "750 gold");
  await shows(bob, "#gold", "1,250 gold");
});

await check("a full shard shows the place in its queue, and then lets the page in", async () => {
  const cat = await browser.open(yard.url);
  await shows(cat, "#banner", "number 1 in the queue");
  await bob.goto("about:blank");
  await shows(cat, "#position", "20, 4");
  await signIn(cat, "Bob", "a wrong guess");
  await shows(cat, "#reason", /password/);
  await cat.close();
});

await check("a page is told why its session has ended", async () => {
  await yard.stop();
  await shows(ann, "#reason", /shutting down/);
  await ann.close();
});

await check("with --bots, the built-in field has people who walk and talk", async () => {
  const field = await serve(["--listen", "127.0.0.1:0", "--ws", "127.0.0.1:0", "--bots", "10"], LINK);
  const page = await browser.open(field.url);
  await shows(page, "#log .said .who", /^[A-Z][a-z]+ [A-Z][a-z]+$/);
  const places = new Set();
  await until("the bots to be seen in many places", async () => {
    for (const title of (await page.innerHTML("#nearby")).match(/At \d+, \d+/g) ?? []) places.add(title);
    return places.size > 20;
  });
  await page.close();
  await field.stop();
});

await check("no page had an exception, a missing file or a CSP error", () => assert.deepEqual(browser.complaints, []));
await browser.close();
process.exit();
