//! The client's half of WebSocket, for servers that do not fragment their messages.

use crate::wire::walk_whole;
use anyhow::{Result, ensure};
use std::io::{Read, Write};

/// The first bytes of whole frames.
pub const BINARY: u8 = 0x82;
pub const PING: u8 = 0x89;
pub const PONG: u8 = 0x8A;

const MASKED: u8 = 0x80;
const MASK: [u8; 4] = [0x37, 0xFA, 0x21, 0x3D];
/// The key is the example in RFC 6455, which also gives the answer to it.
const REQUEST: &str = "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n\r\n";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";

/// Blocks until the server has agreed.
pub fn upgrade(stream: &mut (impl Read + Write)) -> Result<()> {
    stream.write_all(REQUEST.as_bytes())?;
    let (mut answer, mut filled) = ([0; 1024], 0);
    while !answer[..filled].ends_with(b"\r\n\r\n")
        && let count @ 1.. = stream.read(&mut answer[filled..])?
    {
        filled += count;
    }
    let answer = String::from_utf8_lossy(&answer[..filled]);
    ensure!(answer.starts_with("HTTP/1.1 101") && answer.contains(ACCEPT), "the upgrade was answered with {answer:?}");
    Ok(())
}

/// Appends a masked frame whose first byte is `kind`.
pub fn put_frame(out: &mut Vec<u8>, kind: u8, body: &[u8]) {
    let length = (body.len() as u64).to_be_bytes();
    let (code, extra) = match body.len() {
        short @ ..126 => (short as u8, 0),
        126..65536 => (126, 2),
        _ => (127, 8),
    };
    out.extend_from_slice(&[kind, MASKED | code]);
    out.extend_from_slice(&length[8 - extra..]);
    out.extend_from_slice(&MASK);
    out.extend(body.iter().enumerate().map(|(index, byte)| byte ^ MASK[index % 4]));
}

/// Calls `each(kind, body)` for every whole frame of `pending + fresh`, and keeps the rest in `pending`.
pub fn split_frames(pending: &mut Vec<u8>, fresh: &[u8], mut each: impl FnMut(u8, &[u8])) {
    walk_whole(pending, fresh, |bytes| {
        let (&[kind, code], rest) = bytes.split_first_chunk()?;
        let (length, rest) = match code {
            126 => rest.split_first_chunk().map(|(length, rest)| (u16::from_be_bytes(*length).into(), rest))?,
            127 => rest.split_first_chunk().map(|(length, rest)| (u64::from_be_bytes(*length) as usize, rest))?,
            short => (short.into(), rest),
        };
        let (body, rest) = rest.split_at_checked(length)?;
        each(kind, body);
        Some(rest)
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_each_length_survive_reads_of_any_size() {
        let stream = [&[PING, 1, 7][..], &[BINARY, 126, 1, 0], &[8; 256], &[BINARY, 127, 0, 0, 0, 0, 0, 0, 0, 1, 9]];
        let stream = stream.concat();
        for size in 1..=stream.len() {
            let (mut pending, mut seen) = (Vec::new(), Vec::new());
            for read in stream.chunks(size) {
                split_frames(&mut pending, read, |kind, body| seen.push((kind, body.to_vec())));
            }
            assert_eq!(seen, [(PING, vec![7]), (BINARY, vec![8; 256]), (BINARY, vec![9])], "reads of {size} bytes");
        }
    }
}
