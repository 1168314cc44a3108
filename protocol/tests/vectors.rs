//! Matches the codec against bytes written by the Java class that it is compatible with.

use std::fmt::Debug;
use std::str::FromStr;

use mapbound_protocol::{Charset, DecodeError, Reader, Writer, encode, from_fn};

/// One line of `codec-vectors.tsv`.
#[derive(Debug)]
struct Row<'a> {
    wire_type: &'a str,
    value: &'a str,
    wire: Vec<u8>,
}

impl Row<'_> {
    fn check(&self) {
        match self.wire_type {
            "boolean" => self.both_ways(self.number(), |out, value| out.write_bool(value), Reader::read_bool),
            "byte" => self.both_ways(self.number(), |out, value| out.write_i8(value), Reader::read_i8),
            "short" => self.both_ways(self.number(), |out, value| out.write_i16(value), Reader::read_i16),
            "char" => self.both_ways(self.number(), |out, value| out.write_char(value), Reader::read_char),
            "int" => self.both_ways(self.number(), |out, value| out.write_i32(value), Reader::read_i32),
            "long" => self.both_ways(self.number(), |out, value| out.write_i64(value), Reader::read_i64),
            "float" => self.both_ways(self.number(), |out, value| out.write_f32(value), Reader::read_f32),
            "double" => self.both_ways(self.number(), |out, value| out.write_f64(value), Reader::read_f64),
            "length" => self.both_ways(self.number(), |out, value| out.write_length(value), Reader::read_length),
            "data" => self.both_ways(self.bytes().as_deref(), |out, value| out.write_data(value), Reader::read_data),
            "string" => {
                self.both_ways(self.text().as_deref(), |out, value| out.write_string(value), Reader::read_string)
            }
            "utf" => self.both_ways(self.text().as_deref(), |out, value| out.write_utf(value), Reader::read_utf),
            other => {
                let charset = other.strip_prefix("utf:").and_then(Charset::named).expect("a known wire type");
                self.both_ways(
                    self.text().as_deref(),
                    |out, text| out.write_utf_in(charset, text),
                    |input| input.read_utf_in(charset),
                );
            }
        }
    }

    fn both_ways<'a, T: Copy + Debug, R: Debug>(
        &'a self,
        value: T,
        write: impl Fn(&mut Writer<'_>, T),
        read: impl Fn(&mut Reader<'a>) -> Result<R, DecodeError>,
    ) {
        assert_eq!(encode(from_fn(|out| write(out, value))).as_ref(), Ok(&self.wire), "writing {self:?}");
        let mut input = Reader::new(&self.wire);
        // Compared as debug text, where NaN equals itself and -0.0 differs from 0.0.
        assert_eq!(format!("{:?}", read(&mut input)), format!("Ok({value:?})"), "reading {self:?}");
        assert_eq!(input.finish(), Ok(()), "reading {self:?}");
    }

    fn number<N: FromStr<Err: Debug>>(&self) -> N {
        self.value.parse().unwrap()
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        (self.value != "null").then(|| unhex(self.value.strip_prefix("hex:").unwrap()))
    }

    fn text(&self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8(bytes).unwrap())
    }
}

fn unhex(digits: &str) -> Vec<u8> {
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

#[test]
fn every_java_vector_matches_both_ways() {
    let lines: Vec<_> = include_str!("codec-vectors.tsv").lines().skip(1).collect();
    assert_eq!(lines.len(), 83);
    for line in lines {
        let [wire_type, value, wire] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        Row { wire_type, value, wire: unhex(wire) }.check();
    }
}
