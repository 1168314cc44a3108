// Watches the dashboard of a shard whose players, tuples and health change under it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { DESKTOP, PHONE, check, launch, serve, until } from "../browser/support.js";

/** @typedef {import("playwright-core").Page} Page */

const TOKEN = "the-token-of-this-test";
const MARKUP = "<img src=x onerror=alert(1)><b>";
const PLAYERS = "#tiles > :first-child .figure";
const [LOGIN, SAY] = [1, 2];

/** @param {string} admin */
async function startShard(admin) {
  process.env.MAPBOUND_ADMIN__TOKEN = TOKEN;
  // The guests are silent, however long the checks take.
  process.env.MAPBOUND_NET__IDLE_TIMEOUT = "1h";
  const flags = ["--listen", "127.0.0.1:0", "--linda", "127.0.0.1:0", "--admin", admin];
  const { url: printed, stop } = await serve(flags, /^(.*http:\S+\n)/s);
  const [game, linda, http] = ["tcp", "linda", "http"].map((scheme) => new URL(`${printed.match(`${scheme}:\\S+`)}`));
  return { game, linda, http, stop };
}

/** A frame of the demo's. @param {number} opcode @param {number[]} fields */
function frame(opcode, fields) {
  const bytes = Buffer.from([0, 0, 0, 0, 0, opcode, ...fields]);
  bytes.writeInt32BE(bytes.length - 4);
  return bytes;
}

/** Logs a guest in. @param {string} name In ASCII. @param {number} plaza */
function join(name, plaza) {
  const socket = connect(Number(shard.game.port), shard.game.hostname).resume().unref();
  socket.write(frame(LOGIN, [0, 0, 0, plaza, 0x81 + name.length, ...Buffer.from(name), 0x80]));
  return socket;
}

/** Waits until what matches has these texts. @param {Page} page @param {string} selector @param {string[]} texts */
async function shows(page, selector, ...texts) {
  const wanted = JSON.stringify(texts);
  const matches = async () => JSON.stringify(await page.locator(selector).allTextContents()) === wanted;
  await until(`${selector} to show ${wanted}`, matches);
}

/** @param {string} selector @param {RegExp} text */
const mentions = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

/** @param {string} text @param {string[]} names */
async function finds(text, ...names) {
  await page.fill("#search", text);
  await shows(page, "#players td:first-child", ...names);
}

let shard = await startShard("127.0.0.1:0");
const browser = await launch();
const page = await browser.open("about:blank");
/** @type {import("playwright-core").Request[]} */
const requests = [];
page.on("request", (request) => requests.push(request));
await page.goto(shard.http.href);

await check("the count of players, its chart and the maps follow the shard", async () => {
  await shows(page, PLAYERS, "0");
  const [cy] = [join("Cy", 2), join("Ann", 1), join("Annika", 2), join(MARKUP, 2)];
  await shows(page, `${PLAYERS}, #players-chart b`, "4", "4", "0");
  await shows(page, '#threads tr:has(td:text-is("plaza 2")) td:nth-child(2)', "3");
  cy.destroy();
  await shows(page, PLAYERS, "3");
  // The scale reaches 10, and the chart is 100 high.
  assert.match(`${await page.getAttribute("#players-chart .first", "d")}`, /^M[\d.]+,100 .*,60 .*1000,70$/);
});

await check("bandwidth rises and falls with the traffic, and ticks are timed", async () => {
  const talker = join("Talker", 3);
  const talk = setInterval(() => talker.write(frame(SAY, Array(1000).fill(7))), 100).unref();
  await mentions("#bandwidth-chart .legend", /kB\/s out.*kB\/s in/s);
  await mentions("#tick-chart .legend", /\d [µm]s mean.*\d [µm]s p99/s);
  clearInterval(talk);
  talker.destroy();
  await shows(page, "#bandwidth-chart b", "0 B/s", "0 B/s");
});

await check("search finds players by a part of the name, or says that none match", async () => {
  await finds("ann", "Ann", "Annika");
  await finds("NIK", "Annika");
  await finds("Ann&limit=1#");
  await shows(page, "#players .note", "No player matches.");
});

await check("a name that holds HTML stays text", async () => {
  await finds("<img", MARKUP);
  assert.equal(await page.locator("img, td *").count(), 0);
});

await check("the tuple space follows the shard", async () => {
  const linda = (/** @type {string[]} */ ...words) =>
    execFileSync(process.argv[2], ["linda", ...words, "--connect", shard.linda.host]);
  const tuples = '#tuples tr:has(td:first-child:text-is("7")) td:nth-child(2)';
  ["a", "b"].forEach((data) => linda("out", "7", data));
  await shows(page, tuples, "2");
  linda("in", "7");
  await shows(page, tuples, "1");
});

await check("the page only reads, only from its shard, and without errors", () => {
  const kinds = new Set(requests.map((request) => `${request.method()} ${new URL(request.url()).origin}`));
  assert.deepEqual([...kinds], [`GET ${shard.http.origin}`]);
  assert.deepEqual(browser.complaints, []);
});

await check("it fits a phone's width", async () => {
  const phone = await browser.open(shard.http.href, PHONE);
  await phone.locator("#players td", { hasText: MARKUP }).waitFor();
  assert.equal(await phone.evaluate("document.documentElement.scrollWidth"), PHONE.viewport.width);
  await phone.close();
});

await check("the shards' panel is hidden while the shard is alone, and lists a cluster's", async () => {
  assert.equal(await page.isHidden("#shards"), true);
  const status = await (await fetch(`${shard.http}api/status`)).json();
  const figures = { addresses: ["tls://eu1.example.com:7001"], players: 1200, maps: 5, scene_load: 0.1 };
  const shards = [
    { name: "eu1", up: true, draining: false, reactor_load: 0.5, ...figures },
    { name: "eu2", up: true, draining: true, reactor_load: 0.9, ...figures },
    { name: "eu3", up: false, draining: false, reactor_load: 0, ...figures },
  ];
  const cluster = { shard: "eu1", lease_left_secs: 9, connected: false, arrivals: 1, departures: 2, dropped: 3 };
  const phone = await browser.open(shard.http.href, PHONE);
  const json = { ...status, cluster: { ...cluster, shards } };
  await phone.route("**/api/status*", (route) => route.fulfill({ json }));
  await shows(phone, "#shards .summary", "2 of 3 up · 2,400 players");
  await shows(phone, "#shards td:nth-child(2)", "up", "draining", "down");
  await shows(phone, "#shards tr.bad td:first-child", "eu2", "eu3");
  await phone.locator("#shards .note.bad", { hasText: "not connected to NATS" }).waitFor();
  assert.equal(await phone.evaluate("document.documentElement.scrollWidth"), PHONE.viewport.width);
  await phone.close();
});

await check("behind a proxy it works with the token, and says so when the token is refused", async () => {
  const proxied = { ...DESKTOP, extraHTTPHeaders: { "x-forwarded-for": "127.0.0.1" } };
  const remote = await browser.open(shard.http.href, {
    ...proxied,
    httpCredentials: { username: "", password: TOKEN },
  });
  await shows(remote, PLAYERS, "3");
  await remote.route("**/api/*", (route) => route.fulfill({ status: 401, json: { error: "wrong" } }));
  await shows(remote, "#state", "Token needed");
  await remote.close();
  assert.equal((await fetch(shard.http, { headers: proxied.extraHTTPHeaders })).status, 401);
});

await check("a page from another origin can neither read nor act, even with the token", async () => {
  const site = createServer((_, response) => response.end("elsewhere")).listen(0, "127.0.0.1");
  await once(site.unref(), "listening");
  const stranger = await browser.open(`http://127.0.0.1:${/** @type {{port: number}} */ (site.address()).port}`);
  const kick = { method: "POST", body: '{"who": "Annika"}', headers: { authorization: `Bearer ${TOKEN}` } };
  /** @type {(path: string, init?: RequestInit) => Promise<string>} */
  const attempt = (path, init) =>
    stranger.evaluate(({ url, init }) => fetch(url, init).then((it) => it.text(), String), {
      url: shard.http + path,
      init,
    });
  for (const path of ["", "api/status", "api/players", "metrics"]) assert.match(await attempt(path), /Failed to fetch/);
  assert.match(await attempt("api/kick", kick), /Failed to fetch/);
  await attempt("api/kick", { ...kick, mode: "no-cors" });
  await stranger.setContent(`<iframe src="${shard.http}"></iframe>`);
  assert.equal(await stranger.frames()[1].locator("#tiles").count(), 0);
  await stranger.close();

  // Annika is still there to be kicked, by the same request from outside a browser.
  assert.equal((await fetch(`${shard.http}api/kick`, kick)).status, 200);
  await shows(page, PLAYERS, "2");
});

await check("it says when the shard is unreachable, and follows the next one", async () => {
  await shard.stop();
  await shows(page, "#state", "Unreachable");
  await mentions("#alert", /Cannot reach the shard.*figures below are from/);
  shard = await startShard(shard.http.host);
  await shows(page, `#state, #alert, ${PLAYERS}`, "Live", "", "0");
  await shows(page, "#bandwidth-chart b", "0 B/s", "0 B/s");
  assert.equal(`${await page.getAttribute("#players-chart .first", "d")}`.match(/M/g)?.length, 2);
});

await browser.close();
await shard.stop();
