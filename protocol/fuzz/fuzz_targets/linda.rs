//! Reads Linda packets, both with `Packet::parse` and through a shard's tuple server.
//!
//! A packet comes back as it was written. The server's answers do not depend on how the requests were split, and
//! hold no tuple that was not written.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mapbound::Reason;
use mapbound_fuzz::shard::{self, SECRET};
use mapbound_fuzz::{bounded, pieces, some_bytes, stream};
use mapbound_protocol::linda::{CLIENT_NUMBER_ID, Op, Packet};
use mapbound_protocol::{Rest, encode, frame};
use std::collections::HashSet;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = parse(input);
    bounded(4 * shard::HELD_BYTES_MAX, || _ = play(&mut Unstructured::new(input)));
});

fn parse(body: &[u8]) -> Option<Packet<'_>> {
    let packet = Packet::parse(body).ok()?;
    let written = encode(packet).expect("what was read can be written");
    assert_eq!(Packet::parse(&written), Ok(packet));
    // Only a time of for ever has a shorter form.
    assert!(written == body || (written.len() == body.len() - 4 && body[12..16] == [0xFF; 4]));
    assert!(Packet::parse(&body[..body.len() - 1]).is_err() && Packet::parse(&[body, &[0]].concat()).is_err());
    Some(packet)
}

fn packets(stream: &[u8]) -> impl Iterator<Item = Option<Packet<'_>>> {
    frame::each(stream).map(|frame| parse(&frame[frame::HEADER_BYTES..]))
}

fn play(input: &mut Unstructured) -> Result<()> {
    let (has_secret, sizes) = input.arbitrary()?;
    let stream = stream(input, body)?;
    let outcome = serve(has_secret, [&stream[..]].into_iter());
    assert_eq!(serve(has_secret, pieces(&stream, sizes)), outcome);

    let requests: Vec<_> = packets(&stream).flatten().collect();
    let tuples = requests.iter().filter_map(|it| if let Op::Out(_, data) = it.op { Some((it.id, data)) } else { None });
    let written: HashSet<_> = tuples.collect();
    let is_trusted = !has_secret || requests.first().is_some_and(|first| first.op == Op::Secret(SECRET.as_bytes()));
    for answer in packets(&outcome.0).map(|answer| answer.expect("the server sends only packets")) {
        match answer.op {
            Op::Error(_) => {}
            Op::Nothing if is_trusted => {}
            Op::Tuple(b"1") if is_trusted && answer.id == CLIENT_NUMBER_ID => {}
            Op::Tuple(data) if is_trusted && written.contains(&(answer.id, data)) => {}
            _ => panic!("the server sent {answer:?}"),
        }
    }
    Ok(())
}

/// Mostly a packet of the right shape, whose numbers are small enough to meet those of others.
fn body(input: &mut Unstructured) -> Result<Vec<u8>> {
    let mode = *input.choose(b"oOPirwIRWTCSkaNe?")?;
    let (id, seq) = (*input.choose(&[0, 1, 2, CLIENT_NUMBER_ID])?, input.int_in_range(0..=3u32)?);
    let time = input.choose(&[0, 1, 50, 1 << 31, u32::MAX - 1, u32::MAX])?.to_be_bytes();
    let data = match input.int_in_range(0..=4u8)? {
        0 => Vec::new(),
        1 => time.to_vec(),
        2 => SECRET.into(),
        3 => [&time[..], &some_bytes(input, 7)?.repeat(input.int_in_range(1..=42)?)].concat(),
        _ => return Ok(some_bytes(input, 31)?.to_vec()),
    };
    Ok(encode((mode, id, seq, data.len() as u32, 0u8, Rest(&data))).expect("it is short"))
}

/// No time passes until all has been sent, so that the same timeouts and lifetimes end.
fn serve<'a>(has_secret: bool, pieces: impl Iterator<Item = &'a [u8]>) -> (Vec<u8>, Option<Reason>, usize) {
    let mut sim = shard::start(0, has_secret);
    let client = sim.connect_linda();
    for piece in pieces {
        sim.send_bytes(client, piece);
        shard::run_for(&mut sim, 0);
    }
    shard::run_for(&mut sim, 100);
    let outcome = (sim.take_bytes(client), sim.close_reason(client), sim.stats().tuple_bytes);
    shard::assert_nothing_stays(sim, [client]);
    outcome
}
