//! F2, slow readers: they are dropped with a counted reason, and cost the others nothing.

use crate::support::*;
use mapbound::Reason;
use mapbound_tests::{Order, line};

#[test]
fn f2_fifty_of_500_stop_reading_and_only_they_are_dropped() {
    const LINE_BYTES: usize = 16 << 10;
    const BACKLOG_BYTES_MAX: usize = 64 << 10;
    let backlog = format!("limits.backlog_bytes_max={BACKLOG_BYTES_MAX}");
    let server = Server::demo(&defaults(&[&backlog, "net.close_timeout=500ms"]));
    let open = |index| if index < 50 { Peer::narrow(server.address()) } else { server.connect() };
    let mut peers: Vec<_> = (0..500).map(open).collect();
    peers.iter_mut().enumerate().for_each(|(index, peer)| peer.send(login(0, &format!("guest{index}"))));
    peers.iter_mut().for_each(|peer| peer.expect_welcome(0));
    let readers = &mut peers[50..];

    let (mut number, mut peak_bytes) = (0, 0);
    let stats = wait_for("the slow readers to be gone", || {
        let text = line(number, LINE_BYTES);
        number += 1;
        readers[0].say(&text);
        readers.iter_mut().for_each(|reader| reader.expect_said(&text));
        let stats = server.stats();
        peak_bytes = peak_bytes.max(stats.backlog_bytes);
        Some(stats).filter(|stats| stats.connections <= 450)
    });

    // A buffer that doubles as it grows may be twice the size of what it holds.
    let level = 50 * 2 * (BACKLOG_BYTES_MAX + LINE_BYTES);
    assert!((1..=level).contains(&peak_bytes), "the backlogs reached {peak_bytes} bytes");
    assert_eq!((stats.connections, stats.players, stats.backlog_bytes), (450, 450, 0));
    server.assert_closed(&[("slow_reader", 50)]);
    server.assert_nothing_skipped();
}

#[test]
fn f2_a_dropped_reader_that_wakes_up_finds_whole_frames_and_then_the_reason() {
    let (server, lab) = Server::lab(&["limits.backlog_bytes_max=65536"]);
    let mut sleeper = server.join_narrow(0, "sleeper");
    sleeper.send(Order::Pour(1000, 1001));
    await_events(&lab, "Player::on_leave sleeper slow_reader", 1);

    let mut heard = 0;
    let last = loop {
        match sleeper.hear() {
            Heard::Said(_, text) if text == line(heard, 1001) => heard += 1,
            other => break other,
        }
    };
    assert!((1..1000).contains(&heard), "it heard {heard} lines");
    assert_eq!((last, sleeper.hear()), (Heard::Refused(Reason::SlowReader.to_string()), Heard::End));
    drop(sleeper);
    server.await_empty();
}
