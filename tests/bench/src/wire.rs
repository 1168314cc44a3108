//! The part of the demo game's wire format that the peers and the load speak.

/// From a client: `int` map, `utf` name, `utf` password.
pub const LOGIN: u16 = 1;
/// From a client: bytes for everyone on the map.
pub const SAY: u16 = 2;
/// From a client: bytes for everyone else on the map.
pub const ANNOUNCE: u16 = 20;
/// From the server: `utf` reason.
pub const REFUSED: u16 = 100;
/// From the server: `int` player number, `int` map.
pub const WELCOME: u16 = 101;
/// From the server: `int` sender's number, then the sender's bytes.
pub const SAID: u16 = 102;
/// Not on the wire: stands for the opcode of a control frame, whose fields start with its tag.
pub const CONTROL: u16 = u16::MAX;

/// Marks the length of a control frame.
const CONTROL_BIT: u32 = 1 << 31;

/// Appends a frame that holds `op` and then `fields`.
pub fn put_frame(out: &mut Vec<u8>, op: u16, fields: &[&[u8]]) {
    put(out, 0, &op.to_be_bytes(), fields);
}

/// Appends a control frame.
pub fn put_control(out: &mut Vec<u8>, tag: u8, fields: &[&[u8]]) {
    put(out, CONTROL_BIT, &[tag], fields);
}

#[inline]
fn put(out: &mut Vec<u8>, mark: u32, head: &[u8], fields: &[&[u8]]) {
    let length = head.len() + fields.iter().map(|field| field.len()).sum::<usize>();
    out.extend_from_slice(&(mark | length as u32).to_be_bytes());
    out.extend_from_slice(head);
    fields.iter().for_each(|field| out.extend_from_slice(field));
}

/// Calls `each(op, fields)` for every whole message of `pending + fresh`, and keeps the rest in `pending`.
pub fn split_frames(pending: &mut Vec<u8>, fresh: &[u8], mut each: impl FnMut(u16, &[u8])) {
    walk_whole(pending, fresh, |bytes| {
        let (length, rest) = bytes.split_first_chunk().map(|(length, rest)| (u32::from_be_bytes(*length), rest))?;
        let (body, rest) = rest.split_at_checked((length & !CONTROL_BIT) as usize)?;
        let message = match length & CONTROL_BIT {
            0 => body.split_first_chunk().map(|(op, fields)| (u16::from_be_bytes(*op), fields)),
            _ => Some((CONTROL, body)),
        };
        if let Some((op, fields)) = message {
            each(op, fields);
        }
        Some(rest)
    });
}

/// Lets `take` take one item after another off the front of `pending + fresh`, and keeps the rest in `pending`.
#[inline]
pub(crate) fn walk_whole(pending: &mut Vec<u8>, fresh: &[u8], mut take: impl FnMut(&[u8]) -> Option<&[u8]>) {
    let was_empty = pending.is_empty();
    if !was_empty {
        pending.extend_from_slice(fresh);
    }
    let mut rest = if was_empty { fresh } else { &pending[..] };
    while let Some(after) = take(rest) {
        rest = after;
    }
    let left = rest.len();
    if was_empty {
        pending.extend_from_slice(&fresh[fresh.len() - left..]);
    } else {
        pending.drain(..pending.len() - left);
    }
}

/// The first `N` big-endian `int`s of `fields`, if there are that many.
#[inline]
pub fn ints<const N: usize>(fields: &[u8]) -> Option<[u32; N]> {
    fields.as_chunks().0.first_chunk().map(|words| words.map(u32::from_be_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_survive_reads_of_any_size() {
        let mut stream = Vec::new();
        put_frame(&mut stream, SAY, &[b"ab", b"c"]);
        stream.extend_from_slice(&[0; 4]);
        put_control(&mut stream, 5, &[b"d"]);
        put_frame(&mut stream, SAID, &[]);
        for size in 1..=stream.len() {
            let (mut pending, mut seen) = (Vec::new(), Vec::new());
            for read in stream.chunks(size) {
                split_frames(&mut pending, read, |op, fields| seen.push((op, fields.to_vec())));
            }
            assert_eq!(
                seen,
                [(SAY, b"abc".to_vec()), (CONTROL, b"\x05d".to_vec()), (SAID, Vec::new())],
                "reads of {size} bytes"
            );
            assert!(pending.is_empty());
        }
    }
}
