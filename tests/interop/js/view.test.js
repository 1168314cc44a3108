import assert from "node:assert/strict";
import { test } from "node:test";
import { DecodeError, View, Writer, codecs } from "mapbound";
import { seeded, unhex } from "./support.js";

const PLANE = { axes: 2, bits: 12 };

/** A message about entity 0, which is the client's own, at one step to a unit. */
function message(kind, tick, position, { axes, bits, origin = [0, 0, 0], epoch = 1, input = 0 } = PLANE) {
  const out = new Writer();
  out.u8((axes << 4) | (kind === "move" ? 0 : 1));
  out.u16(epoch);
  [tick >>> 0, input].forEach((number) => out.u32(number));
  origin.slice(0, axes).forEach((axis) => out.i32(axis));
  out.bytes(
    Uint8Array.from({ spawn: [0, axes, bits, 0x3f, 0x80, 0, 0, 0x81, 1, 0x80], move: [0], rest: [4, 0x80] }[kind]),
  );
  const packed = position.reduce((all, axis) => (all << BigInt(bits)) | BigInt.asUintN(bits, BigInt(axis)), 0n);
  out.bytes(codecs.u64.encode(packed).subarray(8 - Math.ceil((axes * bits) / 8)));
  if (kind === "spawn") out.u8(0);
  return out.finish();
}

test("the manual's example reads as it does in Rust, and changes apply", () => {
  const view = new View();
  const events = [];
  for (const name of ["spawn", "move", "fields", "despawn"]) view.on(name, ({ id }) => events.push(`${name} ${id}`));
  const header = (tick) => `beef 0000000${tick} 00000009 00001004 fffffff0`;
  view.apply(unhex(`21 ${header(5)} 00020c4180000084 0183004ff00100822a 01412cff002000`));
  view.apply(unhex(`20 ${header(6)} 03004ff0 ff4128ff8020`));
  assert.deepEqual([view.own.position, view.own.field(0, codecs.u8), view.lastInput], [[256.25, -1, 0], 42, 9]);
  assert.deepEqual(view.entities.get(300).position, [255.5, 2, 0]);

  // Entity 7 is not in view.
  view.apply(unhex(`21 ${header(7)} 038701008201 0287 0487000000 038301028207 02412c`));
  assert.deepEqual(
    [0, 1, 2].map((index) => view.own.field(index, codecs.u8)),
    [42, undefined, 7],
  );
  view.apply(message("spawn", 0, [0, 0]));
  assert.equal(events.join(), "spawn 3,spawn 300,move 3,move 300,fields 3,despawn 300,despawn 3,spawn 0");
  assert.throws(() => view.apply(message("move", 1, [0, 0]).subarray(0, -1)), DecodeError);
});

test("positions unpack in every layout, around any origin", () => {
  const random = seeded(1);
  for (let round = 0; round < 2100; round++) {
    const [axes, bits] = [2 + (round % 2), 1 + (round % 21)];
    const origin = [0, 0, 0].map(() => Math.floor((random() - 0.5) * 2 ** 24));
    const position = origin.map((axis, index) => (index < axes ? axis + Math.floor((random() - 0.5) * 2 ** bits) : 0));
    const view = new View();
    view.apply(message("spawn", 0, position.slice(0, axes), { axes, bits, origin }));
    assert.deepEqual(view.own.position, position);
  }
});

test("overtaken moves and those of another view are ignored, as ticks wrap", () => {
  const view = new View();
  view.apply(message("move", 9, [9, 9]));
  view.apply(message("spawn", -1, [0, 0]));
  view.apply(message("move", 2, [2, 0], { ...PLANE, input: 2 }));
  view.apply(message("move", 1, [1, 0], { ...PLANE, input: 1 }));
  view.apply(message("move", 3, [3, 0], { ...PLANE, input: 3, epoch: 0 }));
  assert.deepEqual([view.own.position, view.lastInput, view.tick], [[2, 0, 0], 2, 2]);
});

test("motion is smooth through jitter and lost moves, and stops at the newest position", () => {
  const [view, random] = [new View(), seeded(2)];
  view.apply(message("spawn", -20, [0, 0]), 0);
  const ticks = Array.from({ length: 60 }, (_, index) => index + 1).filter((tick) => tick % 7 !== 0);
  const arrivals = ticks.map((tick) => ({ tick, at: tick * 100 + random() * 40 }));
  let last = 0;
  for (let now = 0; now < 7000; now += 10) {
    if (arrivals[0]?.at <= now) {
      const { tick } = arrivals.shift();
      view.apply(message("move", tick - 20, [tick * 10, 0]), now);
    }
    const [x] = view.positionOf(view.own, now);
    assert.ok(x >= last && x - last < 4, `from ${last} to ${x} at ${now} ms`);
    if (now > 300 && now < 6000) assert.ok(Math.abs(x - (now - 220) / 10) < 5, `${x} at ${now} ms`);
    last = x;
  }
  assert.equal(last, 600);
});

test("an entity that has rested sets off in the tick that it moved in", () => {
  const view = new View();
  view.apply(message("spawn", 0, [0, 0]), 0);
  view.apply(message("rest", 1, [10, 0]), 100);
  view.apply(message("move", 50, [20, 0]), 5000);
  assert.deepEqual(
    [5000, 5100, 5150, 5200].map((now) => view.positionOf(view.own, now)[0]),
    [10, 10, 15, 20],
  );
});

test("the delay is as before once the burst after an outage has come", () => {
  const view = new View();
  view.apply(message("spawn", 0, [0, 0]), 0);
  for (let tick = 1; tick <= 50; tick++) view.apply(message("move", tick, [tick, 0]), 5000);
  assert.deepEqual(view.positionOf(view.own, 5050), [48.5, 0, 0]);
});
