import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { DecodeError } from "mapbound";
import { Charsets, Message, Numbers, Sent } from "./samples.js";
import { hex, rows, unhex } from "./support.js";

const point = { x: 3, y: -1 };
const leaf = { type: "Leaf" };
const tree = { type: "Pair", value: [leaf, { type: "Forest", value: [leaf] }] };
const pages = {
  points: { first: [point], others: [point] },
  bytes: { first: [1, 2], others: unhex("03") },
  pairs: { first: [], others: [[true, "x"]] },
};
const bytes = { data: unhex("0102"), absent: null, short: unhex("03"), fixed: [4, 4, 4, 4, 4], rest: unhex("0506") };

/** The values of samples.rs. */
const SAMPLES = [
  [Message, { type: "Texts", utf: "a\0😀", absent: null, string: "\ufeff😀", short: "", list: [null, "é中"] }],
  [Message, { type: "Bytes", ...bytes }],
  [Message, { type: "Point", value: point }],
  [Message, { type: "Pages", ...pages }],
  [Message, { type: "Odd", type$: tree, object: {}, nothing: [] }],
  [Numbers, [true, -128, 255, -2, 65535, -(2 ** 31), 2 ** 32 - 1, -(2n ** 63n), 2n ** 64n - 1n, 1.5, -0.1, 300]],
  [Sent, { colour: [1, 2, 3], name: "Ann", shared: { x: 1, y: 2 }, slice: [1, 2] }],
  [Charsets, [null, "a中文", "中ß😀", "中文", "日本ｱ", "日本ｱ", "한국", "Привет", "€é"]],
];

test("bindings read and write Rust's bytes, and know what is droppable", () => {
  const fromRust = rows("samples.tsv");
  assert.equal(fromRust.length, SAMPLES.length);
  SAMPLES.forEach(([codec, value], index) => {
    assert.deepEqual([hex(codec.encode(value)), String(codec.isDroppable(value))], fromRust[index]);
    assert.deepEqual(codec.decode(unhex(fromRust[index][0])), value);
  });
});

test("bindings accept exactly the damaged messages that Rust does", () => {
  const mutants = rows("mutants.tsv");
  assert.ok(mutants.length > 20_000);
  for (const [body, expected] of mutants) {
    let verdict = "error";
    try {
      verdict = hex(Message.encode(Message.decode(unhex(body))));
    } catch (error) {
      assert.ok(error instanceof DecodeError, error);
    }
    assert.equal(verdict, expected, body);
  }
});

test("an error names the field", () => {
  const place = /Message::Point\.value: Point\.y: /;
  assert.throws(() => Message.encode({ type: "Point", value: { x: 1 } }), place);
  assert.throws(() => Message.decode(unhex("0002 0001 00")), place);
  assert.throws(() => Message.encode({ type: "Pint" }), /Message: no variant has the type Pint/);
  assert.throws(() => Message.decode(unhex("0009")), /Message: unknown opcode 9/);
});

test("doc comments are kept", () => {
  for (const file of ["samples.js", "samples.d.ts"]) {
    assert.match(readFileSync(file, "utf8"), /A comment that holds[^]*Eastwards\./);
  }
});
