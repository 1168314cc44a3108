//! However much one client asks for, other clients and the maps get their turns.

use crate::depot::sim_with;
use crate::support::*;
use crate::wire::*;
use mapbound::protocol::encode;
use std::io::Write;
use std::net::Shutdown;
use std::time::Duration;

#[test]
fn a_request_behind_a_flood_is_answered_before_most_of_it() {
    for flood in [packet('o', 1, 0, "x"), packet('r', 2, 0, ""), packet('?', 0, 0, "")] {
        let (mut sim, [eve, ann]) = sim_with(&[]);
        sim.line(ann).store(2, [numbered(0, 100_000)]);
        sim.send_bytes(eve, &flood.frame().repeat(200_000));
        sim.line(ann).sync();
        let stats = sim.stats();
        assert!(stats.bytes_in + stats.bytes_out < 1_000_000, "{flood:?}: {stats:?}");
    }
}

#[test]
fn one_turn_of_the_reactor_does_a_bounded_share_of_many_floods() {
    let (mut sim, flooders) = sim_with::<40>(&[]);
    let flood = timed('P', 1, 0, 1000, &"x".repeat(1000)).frame().repeat(2000);
    flooders.into_iter().for_each(|eve| sim.send_bytes(eve, &flood));
    while sim.stats().bytes_in < 40 * flood.len() as u64 {
        let before = sim.stats().bytes_in;
        assert!(sim.step() && sim.stats().bytes_in - before < 1_000_000);
    }
    assert_eq!(sim.now(), Duration::ZERO, "the floods waited for something");
}

/// The default ticks, and a player whose map must keep to them.
fn watched(settings: &[&str]) -> (Server, Peer) {
    let server = server(&[&["maps.default.tick=100ms"], settings].concat());
    let mut player = server.connect();
    player.send(0u32);
    assert_eq!(player.body(), encode("entered 0").ok());
    (server, player)
}

fn echo(player: &mut Peer) {
    player.send("echo here");
    assert_eq!(player.body(), encode("here").ok());
}

#[test]
fn a_real_flood_starves_neither_a_client_nor_a_map() {
    let (server, mut player) = watched(&[]);
    let (flooders, mut ann) = ([dial(&server), dial(&server)], dial(&server));
    let flood = timed('P', 1, 0, 1000, "x").frame().repeat(10_000);
    std::thread::scope(|scope| {
        let pour = |mut socket: &std::net::TcpStream| (0..20_000).all(|_| socket.write_all(&flood).is_ok());
        let pouring = flooders.each_ref().map(|eve| scope.spawn(move || pour(eve.socket())));
        server.await_stats("the flood", |stats| stats.bytes_in > 1_000_000);
        for _ in 0..10 {
            ann.sync();
            echo(&mut player);
        }
        flooders.iter().for_each(|eve| eve.socket().shutdown(Shutdown::Both).unwrap());
        assert_eq!(pouring.map(|thread| thread.join().unwrap()), [false; 2], "they got through only after the flood");
    });
    server.assert_nothing_skipped();
}

/// Answering them all would copy 65 GB.
#[test]
fn a_large_tuple_for_all_the_waiters_of_a_client_that_does_not_read_stalls_no_map() {
    let (server, mut player) =
        watched(&["linda.backlog_bytes_max=4000000", "linda.frame_bytes_max=4000012", "linda.tuple_bytes_max=4000000"]);
    let (mut eve, mut ann) = (dial(&server), dial(&server));
    eve.write(&packet('r', 1, 0, "").frame().repeat(16_384));
    eve.sync();
    ann.store(1, [numbered(0, 4_000_000)]);
    echo(&mut player);
    server.assert_closed(&[("slow_reader", 1)]);
    server.assert_nothing_skipped();
}
