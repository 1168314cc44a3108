//! Cuts a stream into frames, both with `frame::split` and through a shard's socket, inbox and login.
//!
//! However the bytes are split and timed, both must find the frames that the format says are there.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mapbound::Reason;
use mapbound_fuzz::shard::{self, FRAME_BYTES_MAX};
use mapbound_fuzz::{bounded, pieces, some_bytes, stream};
use mapbound_protocol::{Rest, frame};

libfuzzer_sys::fuzz_target!(|input: &[u8]| bounded(shard::HELD_BYTES_MAX, || _ = play(&mut Unstructured::new(input))));

fn play(input: &mut Unstructured) -> Result<()> {
    let (seed, sizes, pause_millis): (u8, [u8; 4], u8) = input.arbitrary()?;
    let stream = stream(input, |input| Ok(some_bytes(input, 7)?.repeat(input.int_in_range(1..=63)?)))?;
    let (messages, is_bad) = by_the_format(&stream);
    assert_eq!(by_split(pieces(&stream, sizes)), (messages.clone(), is_bad));
    let whole: Vec<_> = frame::each(&stream).collect();
    assert!(stream.starts_with(&whole.concat()) && whole.iter().all(|it| frame::each(it).eq([*it])));

    let (echoes, reason) = by_a_shard(seed, pieces(&stream, sizes), u64::from(pause_millis % 32), whole.len());
    // What a client may do once it has opened with a control frame is for the target `control`.
    if !frame::is_control(&stream) {
        assert_eq!((echoes, reason), (messages, is_bad.then_some(Reason::BadFrame)));
    }
    Ok(())
}

/// The frames that hold a message, and whether a bad header follows them.
fn by_the_format(mut stream: &[u8]) -> (Vec<u8>, bool) {
    let mut messages = Vec::new();
    while let Some(&header) = stream.first_chunk() {
        let length = u32::from_be_bytes(header) as usize;
        if length > FRAME_BYTES_MAX {
            return (messages, true);
        }
        let Some(frame) = stream.split_off(..4 + length) else { break };
        messages.extend(if length == 0 { &[] } else { frame });
    }
    (messages, false)
}

fn by_split<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> (Vec<u8>, bool) {
    let (mut messages, mut held) = (Vec::new(), Vec::new());
    for piece in pieces {
        held.extend(piece);
        let mut rest = &held[..];
        while let Some(found) = frame::split(rest, FRAME_BYTES_MAX).transpose() {
            let Ok((body, after)) = found else { return (messages, true) };
            assert_eq!(frame::write(&mut messages, Rest(body)).is_ok(), !body.is_empty());
            rest = after;
        }
        assert!(rest.len() < frame::HEADER_BYTES + FRAME_BYTES_MAX);
        held = rest.to_vec();
    }
    (messages, false)
}

fn by_a_shard<'a>(
    seed: u8,
    pieces: impl Iterator<Item = &'a [u8]>,
    pause_millis: u64,
    frames: usize,
) -> (Vec<u8>, Option<Reason>) {
    let mut sim = shard::start(seed, false);
    let client = sim.connect();
    let mut bytes = 0;
    for piece in pieces {
        bytes += piece.len();
        sim.send_bytes(client, piece);
        shard::run_for(&mut sim, pause_millis);
    }
    // Enough for the input budget to pay for it all.
    shard::run_for(&mut sim, (500 + 10 * frames + bytes / 8) as u64);
    let outcome = (sim.take_bytes(client), sim.close_reason(client));
    shard::assert_nothing_stays(sim, [client]);
    outcome
}
