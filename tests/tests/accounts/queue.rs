//! Logins that wait while the shard is full.

use crate::demo::*;
use crate::lobby::{Command, Lobby};
use crate::support::login as guest;
use mapbound::Reason;
use mapbound::protocol::Rest;
use mapbound::testing::{Client, DiskFault, Sim};
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;

/// A shard whose one seat ann has, with guests waiting in order. Each has been told its place.
fn full<const N: usize>(seed: u64) -> (Sim, Client, [Client; N]) {
    let mut sim = demo("limits.players_max = 1", seed);
    let ann = sim.join(owner(0, "ann"));
    let waiting =
        std::array::from_fn(|index| queue(&mut sim, guest(index as i32 % 4, &format!("g{index}")), index + 1));
    (sim, ann, waiting)
}

#[track_caller]
fn queue(sim: &mut Sim, login: Request, place: usize) -> Client {
    let client = sim.knock(login);
    expect_place(sim, client, place);
    client
}

#[track_caller]
fn expect_place(sim: &mut Sim, client: Client, place: usize) {
    assert_eq!(sim.recv::<Reply>(client), Reply::Queued { place: place as u32 });
}

#[test]
fn logins_enter_in_order_as_seats_come_free_and_hear_each_new_place() {
    let (mut sim, mut playing, waiting) = full::<4>(0);
    sim.run_for(600 * SECOND);
    assert!(waiting.iter().all(|&it| !sim.has_message(it) && !sim.is_closed(it)), "waiting has no deadline");
    for (index, next) in waiting.into_iter().enumerate() {
        assert_eq!((sim.stats().players, sim.stats().queued_logins), (1, 4 - index));
        sim.disconnect(playing);
        playing = sim.outcome(next).unwrap();
        waiting[index + 1..].iter().zip(1..).for_each(|(&client, place)| expect_place(&mut sim, client, place));
    }
}

#[test]
fn those_who_give_up_lose_their_place_and_their_name() {
    let (mut sim, ann, [silent, talker, garbler, last]) = full(0);
    sim.send(talker, Request::Purse);
    sim.run_for(SECOND);
    sim.disconnect(silent);
    sim.disconnect(talker);
    sim.send_bytes(garbler, &[0x7F; 4]);
    expect_place(&mut sim, last, 1);
    assert_eq!((sim.outcome(garbler), sim.stats().queued_logins), (Err(Reason::BadFrame), 1));
    assert_eq!(sim.try_join(guest(0, "g3")), Err(Reason::AlreadyOnline));
    queue(&mut sim, guest(0, "g1"), 2);
    sim.disconnect(ann);
    sim.outcome(last).unwrap();
}

#[test]
fn messages_sent_while_waiting_are_handled_in_order_on_entry() {
    let (mut sim, ann, [bob]) = full(0);
    (0..50).for_each(|number| sim.send(bob, Request::Say(Rest(&[number]))));
    sim.run_for(600 * SECOND);
    sim.disconnect(ann);
    sim.outcome(bob).unwrap();
    (0..50).for_each(|number| assert_matches!(sim.recv(bob), Reply::Said { text, .. } if text.0 == [number]));
    sim.run_for(600 * SECOND);
    assert_eq!(sim.ask(bob, Request::Purse), Ok(0));
}

#[test]
fn a_takeover_keeps_its_seat() {
    for seed in 0..40 {
        let (mut sim, first, [waiting]) = full(seed);
        sim.slow_store(seed as u32 * 20 * MS);
        let second = sim.join(owner(1, "ann"));
        assert_eq!((sim.outcome(first), sim.stats().players), (Err(Reason::TakenOver), 1));
        assert!(!sim.has_message(waiting));
        sim.disconnect(second);
        sim.outcome(waiting).unwrap();
    }
}

#[test]
fn the_seat_of_a_takeover_that_fails_goes_to_the_queue() {
    let mut lobby = Lobby::new("limits.players_max = 1", 0);
    let (_, (waiting, _)) = (lobby.play("ann", "Mage"), lobby.play("bob", "Rogue"));
    let second = lobby.sign_in("ann");
    assert_eq!(lobby.ask(second, Command::PlayUnsaved("Mage".into())), Reason::LoginFailed.to_string());
    assert_eq!(lobby.hear(waiting), "level 0");
}

#[test]
fn taking_over_from_a_login_that_waits_gives_no_seat() {
    let (mut sim, _, []) = full(0);
    let first = queue(&mut sim, owner(0, "bob"), 1);
    queue(&mut sim, owner(0, "bob"), 1);
    assert_eq!((sim.outcome(first), sim.stats().players), (Err(Reason::TakenOver), 1));
}

#[test]
fn a_seat_that_has_been_given_away_is_not_inherited_too() {
    let mut lobby = Lobby::new("limits.players_max = 1", 0);
    let ((ann, _), (bob, place)) = (lobby.play("ann", "Mage"), lobby.play("bob", "Rogue"));
    assert_eq!(place, "place 1");
    lobby.ask(ann, Command::PlanJob);
    lobby.sim.stall_next_job(5 * SECOND);
    lobby.sim.disconnect(ann);
    assert_eq!(lobby.hear(bob), "level 0");
    assert_eq!(lobby.play("ann", "Mage").1, "place 1");
}

#[test]
fn a_login_that_its_map_refuses_passes_the_seat_on() {
    let (mut sim, ann, []) = full(0);
    let [lost, next] =
        [(99, "lost", 1), (0, "next", 2)].map(|(map, name, place)| queue(&mut sim, guest(map, name), place));
    sim.disconnect(ann);
    assert_eq!([sim.outcome(lost), sim.outcome(next)], [Err(Reason::UnknownMap), Ok(next)]);
}

#[test]
fn while_the_store_fails_newcomers_are_refused_and_the_queue_keeps_its_order() {
    let (mut sim, ann, [first, second]) = full(0);
    sim.disk().set_fault(Some(DiskFault::Refuses));
    for login in [owner(0, "ann"), owner(0, "new"), guest(0, "visitor")] {
        assert_eq!(sim.try_join(login), Err(Reason::StoreDown));
    }
    sim.send(ann, give("nobody", 1));
    sim.disconnect(ann);
    sim.run_for(40 * SECOND);
    assert_eq!((sim.stats().players, sim.stats().queued_logins), (0, 2));
    sim.disk().set_fault(None);
    sim.outcome(first).unwrap();
    expect_place(&mut sim, second, 1);
}

#[test]
fn a_shutdown_tells_those_who_wait_and_lets_none_in() {
    let (mut sim, _, waiting) = full::<3>(0);
    sim.stop().unwrap();
    waiting.into_iter().for_each(|client| assert_eq!(sim.outcome(client), Err(Reason::Shutdown)));
}

#[test]
fn by_default_a_sixteenth_of_the_connections_can_wait() {
    let mut sim = demo("limits.connections_max = 32", 0);
    (0..30).for_each(|number| _ = sim.join(guest(0, &format!("p{number}"))));
    (1..=2).for_each(|place| _ = queue(&mut sim, guest(0, &format!("g{place}")), place));
    assert_eq!(sim.try_join(guest(0, "late")), Err(Reason::ShardFull));
}
