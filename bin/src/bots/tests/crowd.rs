//! `crowd` against the demo, directly and through a relay that wrongs it.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use mapbound::client::Mirror;
use mapbound::client::bot::Report;
use mapbound::protocol::view::{Change, Header, Layout, Pages};
use mapbound::protocol::{self, Lane};
use mapbound::{Config, Shard};

use super::relay::{Tamper, relay};
use super::{failed, swarm};
use crate::bots::Crowd;

const VICTIM: usize = 3;
/// Few enough that every view is audited in every tick, and that all see each other.
const FEW: usize = 12;
const HEADER_BYTES: usize = 19;

fn demo() -> Shard {
    let mut config = Config::parse("store.url = 'sqlite::memory:'").unwrap();
    config.set("net.listen", "127.0.0.1:0").unwrap();
    crate::game(&config).unwrap().start(&config).unwrap()
}

fn run(address: SocketAddr, players: usize, flags: &str) -> Report {
    swarm::<Crowd>(address, players, flags).unwrap().run(Duration::from_millis(1500)).unwrap()
}

fn tampered(players: usize, flags: &str, tamper: impl Tamper) -> Report {
    let shard = demo();
    run(relay(shard.addresses()[0], players, tamper), players, flags)
}

/// Alters the victim's fifth message of moves.
fn struck(strike: fn(Vec<u8>) -> Vec<Vec<u8>>) -> Report {
    let mut count = 0;
    tampered(FEW, "", move |to, view| {
        count += usize::from(is_moves(&view));
        if to == VICTIM && count == 5 && is_moves(&view) { strike(view) } else { vec![view] }
    })
}

fn is_moves(view: &[u8]) -> bool {
    view[0] & 15 == 0
}

/// A message of changes with the header of `view`.
fn changes(view: &[u8], write: impl FnOnce(&mut Pages)) -> Vec<u8> {
    let (_, epoch, tick, last_input, [x, y]): (u8, _, _, _, [i32; 2]) =
        protocol::decode(&view[..HEADER_BYTES]).unwrap();
    let mut pages = Pages::new(Layout::new(2, 1760, 16.0).unwrap());
    write(&mut pages);
    let header = Header { opcode: 0, epoch, tick, last_input, origin: [x, y, 0] };
    protocol::encode(pages.messages(header, Lane(0)).next().unwrap()).unwrap().split_off(2)
}

#[test]
fn the_demo_passes_with_one_bot_and_with_more_than_a_view_holds() {
    let shard = demo();
    assert!(failed(&run(shard.addresses()[0], 1, "")).is_empty());
    let report = run(shard.addresses()[0], 200, "");
    assert!(report.passed && report.sent == 200 * 15 && report.counters["views_audited"] > 300, "{report}");
    assert!(report.latency_ms.unwrap().samples > 1000, "{report}");
}

#[test]
fn another_run_on_the_same_ground_is_ignored() {
    let shard = demo();
    let address = shard.addresses()[0];
    for report in
        [20, 30].map(|players| thread::spawn(move || run(address, players, ""))).map(|run| run.join().unwrap())
    {
        assert!(report.passed, "{report}");
    }
}

#[test]
fn a_limited_spot_favours_near_bots_and_converges() {
    let shard = demo();
    let report = run(shard.addresses()[0], 100, "--spot --rate-limit 2500");
    assert!(
        report.passed && report.counters["near_current_percent"] > report.counters["far_current_percent"],
        "{report}"
    );
}

#[test]
fn an_honest_relay_passes() {
    assert!(failed(&struck(|view| vec![view])).is_empty());
}

#[test]
fn one_lost_message_of_moves_fails_updates() {
    assert!(failed(&struck(|_| vec![])).contains(&"updates"));
}

#[test]
fn a_position_that_is_an_eighth_of_a_unit_out_fails_positions() {
    let report = struck(|mut view| {
        // Each move is a byte of gap and three of position.
        view[HEADER_BYTES..].chunks_mut(4).for_each(|record| record[3] ^= 2);
        vec![view]
    });
    assert!(failed(&report).contains(&"positions"), "{report}");
}

#[test]
fn ticks_that_are_kept_from_everyone_fail_updates() {
    let report = tampered(1, "", |_, view| if is_moves(&view) && view[6] % 2 == 0 { vec![] } else { vec![view] });
    assert_eq!(failed(&report), ["updates"], "{report}");
}

#[test]
fn an_update_before_a_spawn_fails_spawns() {
    assert_eq!(failed(&struck(|view| vec![changes(&view, |pages| pages.rest(999, [0; 8])), view])), ["spawns"]);
}

#[test]
fn a_neighbour_that_is_despawned_fails_range_and_its_later_updates_fail_spawns() {
    let report = struck(|view| vec![changes(&view, |pages| (0..2).for_each(|id| pages.despawn(id))), view]);
    assert!(["range", "spawns"].iter().all(|check| failed(&report).contains(check)), "{report}");
}

#[test]
fn a_far_bot_in_view_fails_range() {
    // The square's diagonal is over 200 units. The victims are shown everyone that they do not see.
    let (players, mut mirror, mut has_struck) = (100, Mirror::default(), false);
    let report = tampered(players, "", move |to, view| {
        mirror.apply(&view, |_, _| {}).unwrap();
        if to % 4 > 0 || !is_moves(&view) || std::mem::replace(&mut has_struck, true) {
            return vec![view];
        }
        let unseen: Vec<_> = (0..players as u32).filter(|&id| mirror.get(id).is_none()).collect();
        let spawns = unseen.iter().map(|&id| changes(&view, |pages| pages.spawn(id, [0; 8], std::iter::empty())));
        spawns.chain([view.clone()]).collect()
    });
    let range = report.checks.iter().find(|check| check.name == "range").unwrap();
    assert!(range.cause.as_ref().is_some_and(|cause| cause.contains(" sees bot ")), "{report}");
}

#[test]
fn a_limited_view_that_never_converges_fails() {
    let (mut mirror, mut moves) = (Mirror::default(), 0);
    let report = tampered(FEW, "--rate-limit 9000", move |to, view| {
        mirror.apply(&view, |change, _| moves += usize::from(change == Change::Moved)).unwrap();
        if to == VICTIM && moves > 5 * FEW { vec![] } else { vec![view] }
    });
    assert_eq!(failed(&report), ["drain", "updates"], "{report}");
}

#[test]
fn flags_that_make_no_sense_are_named() {
    let address = "127.0.0.1:0".parse().unwrap();
    let error = swarm::<Crowd>(address, 8, "--rate-limit 0").err().unwrap().to_string();
    assert!(error.contains("--rate-limit"), "{error}");
}
