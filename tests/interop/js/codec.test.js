import assert from "node:assert/strict";
import { test } from "node:test";
import { DecodeError, EncodeError, codecs } from "mapbound";
import { hex, rows, unhex } from "./support.js";

const bytes = (value) => (value === "null" ? null : unhex(value.slice("hex:".length)));
const text = (value) => (value === "null" ? null : Buffer.from(bytes(value)).toString());

const TYPES = {
  boolean: [codecs.bool, JSON.parse],
  byte: [codecs.i8, Number],
  short: [codecs.i16, Number],
  char: [codecs.u16, Number],
  int: [codecs.i32, Number],
  long: [codecs.i64, BigInt],
  float: [codecs.f32, Math.fround],
  double: [codecs.f64, Number],
  length: [codecs.length, Number],
  data: [codecs.data.orNull, bytes],
  string: [codecs.string.orNull, text],
  utf: [codecs.utf.orNull, text],
  "utf:UTF-8": [codecs.utfIn("UTF-8").orNull, text],
  "utf:GBK": [codecs.utfIn("GBK").orNull, text],
};

test("every Java vector matches both ways", () => {
  const vectors = rows("codec-vectors.tsv").slice(1);
  assert.equal(vectors.length, 83);
  for (const [type, value, wire] of vectors) {
    const [codec, parse] = TYPES[type];
    assert.equal(hex(codec.encode(parse(value))), wire, `writing ${type} ${value}`);
    assert.deepEqual(codec.decode(unhex(wire)), parse(value), `reading ${type} ${value}`);
  }
});

test("a value that does not fit is refused, never coerced", () => {
  const misfits = [
    [codecs.u8, 256, -1, 1.5, "1", NaN, undefined],
    [codecs.i32, 2 ** 31],
    [codecs.i64, 1, 2n ** 63n],
    [codecs.u64, -1n],
    [codecs.f32, "1", null],
    [codecs.bool, 1],
    [codecs.length, 2 ** 29],
    [codecs.utf, null, "\ud800", 5],
    [codecs.utf.orNull, undefined],
    [codecs.string, "x".repeat(65_535), "\udc00"],
    [codecs.shortString, "é".repeat(128)],
    [codecs.data, new Uint8Array(409_601), [1], "text"],
    [codecs.utfIn("GBK"), "😀"],
    [codecs.array(codecs.u8, 2), [1], [1, 2, 3]],
    [codecs.list(codecs.tuple()), [[]], "text"],
  ];
  for (const [codec, ...values] of misfits) {
    for (const value of values) assert.throws(() => codec.encode(value), EncodeError);
  }
});

test("a huge count costs nothing", () => {
  for (const element of [codecs.u8, codecs.tuple()]) {
    assert.throws(() => codecs.list(element).decode(unhex("3fffffff 00")), DecodeError);
  }
});

test("modified UTF-8 has the same rules in a long text as in a short one", () => {
  for (const padding of ["", "x".repeat(100)]) {
    const read = (digits) => codecs.utf.decode(codecs.data.encode(unhex(digits + hex(padding))));
    const texts = { c3a9: "é", c080: "\0", efbbbf: "\ufeff", efbfbd: "\ufffd", eda0bdedb880: "😀" };
    for (const [digits, text] of Object.entries(texts)) assert.equal(read(digits), text + padding);
    for (const digits of ["00", "f09f9880", "eda0bd", "edb880", "c181", "e6bc", "80"]) {
      assert.throws(() => read(digits), DecodeError, digits);
    }
  }
});
