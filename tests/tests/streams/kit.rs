//! What a game sees of a drop, shown with the test kit's resumable clients.

use crate::simulation::game::{Act, Book};
use crate::simulation::peer::Peer;
use mapbound::Reason;
use mapbound::testing::Sim;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

fn start(settings: &[&str]) -> (Book, Sim, Peer) {
    let book = Book::default();
    book.open().calm = true;
    let mut sim = book.start(settings, 1);
    let peer = Peer::join(&mut sim, 0, 0);
    (book, sim, peer)
}

#[test]
fn a_quiet_client_stays_until_its_signal_is_lost_and_then_has_its_grace() {
    let (book, mut sim, peer) = start(&[]);
    sim.run_for(600 * SECOND);
    sim.lose_signal(peer.client);
    assert!(!sim.run_until(7 * SECOND, |sim| sim.stats().drops > 0));
    assert!(sim.run_until(9 * SECOND, |_| book.of(0).dropped_at.is_some()));
    assert!(!sim.run_until(59 * SECOND, |_| book.of(0).left.is_some()));
    assert!(sim.run_until(2 * SECOND, |_| book.of(0).left.is_some()));

    assert!(!sim.is_closed(peer.client));
    sim.resume(peer.client);
    sim.run_for(SECOND);
    assert_eq!(sim.close_reason(peer.client), Some(Reason::NotResumed));
}

#[test]
fn a_resume_that_the_shard_did_not_expect_runs_both_hooks() {
    let (book, mut sim, mut peer) = start(&[]);
    sim.lose_signal(peer.client);
    peer.send(&mut sim, Act::Nothing, 0);
    sim.run_for(SECOND);
    assert_eq!(book.of(0).received, 0);
    sim.resume(peer.client);
    sim.run_for(SECOND);
    peer.listen(&mut sim);
    let record = book.of(0);
    assert_eq!((record.received, record.resumes, record.left, peer.heard), (1, 1, None, [1, 2]));
}

#[test]
fn dropping_again_and_again_gets_no_more_input_past_a_hold() {
    let (book, mut sim, mut peer) = start(&[]);
    peer.send(&mut sim, Act::HoldMillis(50_000), 0);
    for _ in 0..20 {
        peer.send(&mut sim, Act::Nothing, 60_000);
        sim.run_for(SECOND);
        sim.cut(peer.client);
        sim.run_for(SECOND);
        sim.resume(peer.client);
    }
    let read = sim.stats().bytes_in;
    assert!(read < 500_000, "{read} bytes were read for a player who is held");
    sim.run_for(20 * SECOND);
    assert_eq!((book.of(0).received, book.of(0).resumes), (21, 20));
}

#[test]
fn a_client_whose_input_is_held_still_hears_from_the_shard() {
    let (_, mut sim, mut peer) = start(&[]);
    peer.send(&mut sim, Act::HoldMillis(100_000), 0);
    for _ in 0..2 {
        peer.send(&mut sim, Act::Nothing, 5000);
        sim.run_for(SECOND);
    }
    for _ in 0..8 {
        let written = sim.stats().bytes_out;
        assert!(sim.run_until(8 * SECOND, |sim| sim.stats().bytes_out > written));
    }
}

#[test]
fn a_session_ends_rather_than_miss_a_hook() {
    let (book, mut sim, peer) = start(&["limits.mailbox_bytes_max=800"]);
    sim.stall(0, 5 * SECOND);
    for _ in 0..4 {
        sim.run_for(SECOND);
        sim.resume(peer.client);
    }
    sim.run_for(5 * SECOND);
    assert_eq!(book.of(0).left.map(|left| left.0), Some("out_of_memory"));
}

#[test]
fn a_client_whose_login_is_slow_still_hears_from_the_shard() {
    let mut sim = Book::default().start(&[], 1);
    sim.set_jitter(3600 * SECOND);
    let client = sim.connect_resumable();
    sim.send(client, (0_u32, 0_u32));
    sim.send(client, (0_u32, Act::Nothing));
    for _ in 0..3 {
        let written = sim.stats().bytes_out;
        assert!(sim.run_until(4 * SECOND, |sim| sim.stats().bytes_out > written));
    }
    assert_eq!((sim.stats().players, sim.close_reason(client)), (0, None));
}
