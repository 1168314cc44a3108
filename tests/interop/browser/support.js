// What every browser suite needs: a shard, headless Chromium, and verdicts in the form that `run` counts.

import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** Long enough for a loaded machine. */
const PATIENCE_MS = 40_000;

export const DESKTOP = { viewport: { width: 1000, height: 600 } };
export const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

/** Waits until `look` gives something true, and gives that. @template T @param {string} what @param {() => T} look */
export async function until(what, look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Prints whether `body` ran to its end. @param {string} promise @param {() => unknown} body */
export async function check(promise, body) {
  try {
    await body();
    console.log(`ok - ${promise}`);
  } catch (error) {
    console.log(`not ok - ${promise}`);
    console.error(error);
    process.exitCode = 1;
  }
}

/**
 * Runs `serve` of the binary that this script was given, in an empty folder, until it prints a line like `ready`.
 * @param {string[]} flags @param {RegExp} ready Its first group is given back as `url`.
 */
export async function serve(flags, ready) {
  const cwd = mkdtempSync(join(tmpdir(), "mapbound-"));
  const shard = spawn(process.argv[2], ["serve", "--log-level", "warn", ...flags], {
    cwd,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = new Promise((resolve) => shard.on("exit", resolve));
  process.on("exit", () => {
    shard.kill("SIGKILL");
    rmSync(cwd, { recursive: true, force: true, maxRetries: 3 });
  });
  let printed = "";
  shard.stdout.on("data", (text) => (printed += text));
  const url = await until(`the shard to print ${ready}`, () => ready.exec(printed)?.[1]);
  return { url, stop: () => (shard.kill(), exited) };
}

/** A headless Chromium that can reach only loopback, and notes whatever its pages complain of. */
export async function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  /** @type {string[]} Exceptions and console errors, which include missing files and what the CSP blocks. */
  const complaints = [];
  /** Opens a page that shares nothing with the others. @param {string} url @param {import("playwright-core").BrowserContextOptions} device */
  async function open(url, device = DESKTOP) {
    const page = await browser.newPage(device);
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => complaints.push(String(error.stack)));
    page.on("console", (line) => line.type() === "error" && complaints.push(line.text()));
    await page.goto(url);
    return page;
  }
  return { open, complaints, close: () => browser.close() };
}
