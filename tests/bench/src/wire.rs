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

/// Appends a frame that holds `op` and then `fields`.
pub fn put_frame(out: &mut Vec<u8>, op: u16, fields: &[&[u8]]) {
    let length = 2 + fields.iter().map(|field| field.len()).sum::<usize>();
    out.extend_from_slice(&(length as u32).to_be_bytes());
    out.extend_from_slice(&op.to_be_bytes());
    fields.iter().for_each(|field| out.extend_from_slice(field));
}

/// Calls `each(op, fields)` for every whole message of `pending + fresh`, and keeps the rest in `pending`.
pub fn split_frames(pending: &mut Vec<u8>, fresh: &[u8], mut each: impl FnMut(u16, &[u8])) {
    let mut walk = |mut rest: &[u8]| {
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((body, after)) = after.split_at_checked(u32::from_be_bytes(*length) as usize)
        {
            if let Some((op, fields)) = body.split_first_chunk() {
                each(u16::from_be_bytes(*op), fields);
            }
            rest = after;
        }
        rest.len()
    };
    if pending.is_empty() {
        let left = walk(fresh);
        pending.extend_from_slice(&fresh[fresh.len() - left..]);
    } else {
        pending.extend_from_slice(fresh);
        let left = walk(pending);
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
        put_frame(&mut stream, SAID, &[]);
        for size in 1..=stream.len() {
            let (mut pending, mut seen) = (Vec::new(), Vec::new());
            for read in stream.chunks(size) {
                split_frames(&mut pending, read, |op, fields| seen.push((op, fields.to_vec())));
            }
            assert_eq!(seen, [(SAY, b"abc".to_vec()), (SAID, Vec::new())], "reads of {size} bytes");
            assert!(pending.is_empty());
        }
    }
}
