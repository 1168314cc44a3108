//! F1, bad framing: only the offender is closed, and memory stays flat.

use crate::support::*;
use mapbound::Reason;
use mapbound::protocol::Rest;
use mapbound_cli::messages::Request;
use mapbound_tests::line;

const FRAME_BYTES_MAX: usize = 65_536;
/// What fits behind the opcode in the largest frame.
const TEXT_BYTES_MAX: usize = FRAME_BYTES_MAX - 2;

/// A login and three lines, with keep-alives between them.
fn conversation() -> Vec<u8> {
    let lines = (0..3).map(|number| frame(Request::Say(Rest(&line(number, 5)))));
    [frame(login(0, "ann"))].into_iter().chain(lines).collect::<Vec<_>>().join(&[0; 4][..])
}

/// Sends a conversation in pieces, each once the shard has read the last.
fn converse<'a>(server: &Server, pieces: impl IntoIterator<Item = &'a [u8]>) {
    let (mut peer, mut sent) = (server.connect(), server.stats().bytes_in);
    for piece in pieces {
        server.await_stats("the last piece to be read", |stats| stats.bytes_in == sent);
        peer.write(piece);
        sent += piece.len() as u64;
    }
    peer.expect_welcome(0);
    peer.expect_lines(3, 5);
    peer.finish();
    assert_eq!(peer.hear(), Heard::End);
}

#[test]
fn f1_frames_may_be_split_at_every_byte_or_joined() {
    let (server, bytes) = (Server::demo(&quick(&["maps.default.tick=1ms"])), conversation());
    converse(&server, bytes.chunks(1));
    converse(&server, [&bytes[..]]);
    for cut in 1..bytes.len() {
        converse(&server, <[_; 2]>::from(bytes.split_at(cut)));
    }
    server.await_empty();
    server.assert_closed(&[]);
}

#[test]
fn f1_the_longest_frame_is_accepted() {
    let server = Server::demo(&quick(&[]));
    let mut peer = server.join(0, "ann");
    peer.say(&line(0, TEXT_BYTES_MAX));
    peer.expect_lines(1, TEXT_BYTES_MAX);
    assert_eq!(server.stats().inbox_bytes, 0);
}

#[test]
fn f1_a_longer_frame_closes_only_its_sender_as_soon_as_its_header_arrives() {
    let server = Server::demo(&quick(&[]));
    let mut bystander = server.join(0, "bystander");
    for length in [FRAME_BYTES_MAX as u32 + 1, 0x7FFF_FFFF] {
        for mut offender in [server.join(0, "offender"), server.connect()] {
            offender.write(&length.to_be_bytes());
            offender.expect_farewell(Reason::BadFrame);
            bystander.round_trip();
        }
    }
    server.assert_closed(&[("bad_frame", 4)]);
    assert_eq!(server.stats().inbox_bytes, 0);
}

#[test]
fn f1_frames_before_a_bad_one_are_handled_and_those_behind_it_are_not() {
    let server = Server::demo(&quick(&["net.flush_interval=60s"]));
    let (mut listener, mut offender) = (server.join(0, "listener"), server.join(0, "offender"));
    let say = |text| frame(Request::Say(Rest(text)));
    offender.write(&[say(b"before"), vec![0x7F; 4], say(b"behind")].concat());
    offender.expect_said(b"before");
    offender.expect_farewell(Reason::BadFrame);
    listener.expect_said(b"before");
    listener.round_trip();
}

#[test]
fn f1_a_frame_that_never_ends_costs_only_its_bytes_until_the_idle_deadline() {
    let server = Server::demo(&quick(&["net.idle_timeout=1s"]));
    let (mut bystander, mut offender) = (server.join(0, "bystander"), server.join(0, "offender"));
    offender.write(&(FRAME_BYTES_MAX as u32).to_be_bytes());
    let mut sent = 4;
    wait_for("the trickle to be cut off", || {
        offender.write(b"x");
        sent += 1;
        bystander.round_trip();
        let stats = server.stats();
        assert!(stats.inbox_bytes <= 2 * sent, "{} bytes are held for {sent}", stats.inbox_bytes);
        stats.closed.contains_key("idle").then_some(())
    });
    offender.expect_talk_then_farewell(Reason::Idle);
    server.assert_closed(&[("idle", 1)]);
    assert_eq!(server.stats().inbox_bytes, 0);
}

#[test]
#[cfg(target_os = "linux")]
fn f1_the_process_does_not_grow_with_the_body_of_a_huge_frame() {
    const SENT_BYTES: usize = 64 << 20;
    let shard = serve(DEMO, "--set net.flush_interval=1ms --set net.close_timeout=60s");
    let (mut bystander, mut offender) = (shard.join(0, "bystander"), shard.join(0, "offender"));
    let before = shard.peak_bytes();
    offender.write(&0x7FFF_FFFF_u32.to_be_bytes());
    for _ in 0..16 {
        offender.write(&vec![1; SENT_BYTES / 16]);
        bystander.round_trip();
    }
    offender.expect_talk_then_farewell(Reason::BadFrame);
    let grown = shard.peak_bytes().saturating_sub(before);
    assert!(grown < SENT_BYTES / 8, "it grew by {grown} bytes");
}
