//! The demo's LOGIN: guests, registration and takeover.

use crate::demo::*;
use crate::support::login as guest;
use mapbound::protocol::Rest;
use mapbound::testing::Sim;
use mapbound::{Config, Reason};
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Reason>, mention: &str) {
    assert_matches!(&outcome, Err(Reason::Refused(why)) if why.contains(mention));
}

#[test]
fn a_password_registers_a_name_on_first_use_with_1000_gold() {
    let mut sim = demo("", 0);
    let ann = sim.join(owner(0, "ann"));
    assert_eq!((sim.stored_gold("ann"), sim.ask(ann, Request::Purse)), (Some(1000), Ok(1000)));
    for wrong in ["wrong", "Correct horse", "correct horse ", "correct horse\0"] {
        assert_eq!(sim.try_join(password(0, "ann", wrong)), Err(Reason::WrongPassword));
    }
    assert_eq!(sim.ask(ann, Request::Purse), Ok(1000), "a wrong password disturbs nobody");
}

#[test]
fn an_account_and_its_gold_outlast_the_shard() {
    let mut sim = demo("", 0);
    let [ann, _] = ["ann", "bob"].map(|name| sim.join(owner(0, name)));
    assert_eq!(sim.ask(ann, give("bob", 1)), Ok(999));
    let config = Config::default();
    let mut sim = Sim::with_disk(mapbound_cli::game(&config).unwrap(), &config, 1, &sim.crash()).unwrap();
    assert_eq!(sim.try_join(password(0, "ann", "wrong")), Err(Reason::WrongPassword));
    let ann = sim.join(owner(1, "ann"));
    assert_eq!(sim.ask(ann, Request::Purse), Ok(999));
}

#[test]
fn a_registered_name_is_the_same_in_any_case_or_normal_form_and_keeps_its_spelling() {
    let mut sim = demo("", 0);
    let (bob, first) = (sim.join(guest(1, "bob")), sim.join(owner(0, "Zoé")));
    sim.leave(first);
    for name in ["ZOÉ", "zoe\u{301}"] {
        assert_eq!(sim.try_join(password(0, name, "another")), Err(Reason::WrongPassword));
        assert_refused(sim.try_join(guest(0, name)), "registered");
        let zoe = sim.join(owner(0, name));
        sim.send(zoe, Request::Whisper { to: "bob".into(), text: Rest(b"hi") });
        assert_eq!(sim.recv::<Reply>(bob), Reply::Whispered { from: "Zoé".into(), text: Rest(b"hi") });
        assert_refused(sim.try_join(guest(0, name)), "registered");
    }
}

#[test]
fn a_password_is_1_to_1024_bytes_however_its_letters_are_composed() {
    let mut sim = demo("", 0);
    for bad in ["", &"x".repeat(1025)] {
        assert_refused(sim.try_join(password(0, "ann", bad)), "1 to 1024 bytes");
    }
    assert_eq!(sim.stored_gold("ann"), None);
    let longest = "x".repeat(1024);
    sim.join(password(0, "ann", &longest));
    assert_eq!(sim.try_join(password(0, "ann", &longest[1..])), Err(Reason::WrongPassword));
    sim.join(password(0, "bob", "café"));
    sim.join(password(0, "bob", "cafe\u{301}"));
}

#[test]
fn a_guest_has_no_gold_and_is_never_saved() {
    let mut sim = demo("", 0);
    let (visitor, ann) = (sim.join(guest(0, "visitor")), sim.join(owner(0, "ann")));
    assert_eq!(sim.ask(visitor, Request::Purse), Ok(0));
    assert!(sim.ask(visitor, give("ann", 1)).is_err() && sim.ask(ann, give("visitor", 1)).is_err());
    sim.leave(visitor);
    assert_eq!((sim.stored_gold("visitor"), sim.stats().store.saves), (None, 0));
    sim.join(guest(0, "visitor"));
}

#[test]
fn the_name_of_a_guest_is_not_registered_until_it_has_left() {
    let mut sim = demo("", 0);
    let visitor = sim.join(guest(0, "ann"));
    assert_eq!(sim.try_join(password(0, "Ann", "a stranger's")), Err(Reason::AlreadyOnline));
    assert_eq!((sim.ask(visitor, Request::Purse), sim.stored_gold("ann")), (Ok(0), None));
    sim.disconnect(visitor);
    sim.join(owner(0, "ann"));
}

#[test]
fn a_takeover_that_could_not_enter_its_map_leaves_the_first_session_alone() {
    let mut sim = demo("maps.1.players_max = 1", 0);
    let (ann, _) = (sim.join(owner(0, "ann")), sim.join(guest(1, "bob")));
    for (map, reason) in [(99, Reason::UnknownMap), (1, Reason::MapFull)] {
        assert_eq!(sim.try_join(owner(map, "ann")), Err(reason));
        assert_eq!(sim.ask(ann, Request::Purse), Ok(1000));
    }
}

#[test]
fn a_takeover_on_a_full_map_keeps_the_seat_from_others() {
    let mut sim = demo("maps.1.players_max = 1", 0);
    let (first, bob) = (sim.join(owner(1, "ann")), sim.join(guest(0, "bob")));
    sim.slow_store(SECOND);
    let second = sim.knock(owner(1, "ann"));
    assert!(sim.run_until(10 * SECOND, |sim| sim.is_closed(first)));
    assert!(sim.ask(bob, Request::Travel { map: 1 }).unwrap_err().contains("full"));
    sim.outcome(second).unwrap();
    sim.leave(second);
    sim.join(guest(1, "the seat has not leaked"));
}

#[test]
fn a_second_login_takes_over_on_any_map_after_what_the_first_had_sent() {
    for seed in 0..40 {
        let mut sim = demo("", seed);
        let (first, bob) = (sim.join(owner(0, "ann")), sim.join(owner(0, "bob")));
        assert_eq!(sim.ask(first, give("bob", 10)), Ok(990));
        sim.send(first, Request::Announce(Rest(b"last words")));
        let second = sim.join(owner(seed as i32 % 2, "ANN"));
        assert_eq!(sim.outcome(first), Err(Reason::TakenOver));
        assert_matches!(sim.recv(bob), Reply::Said { text: Rest(b"last words"), .. });
        assert_eq!((sim.ask(second, Request::Purse), sim.stats().players), (Ok(990), 2));
    }
}

#[test]
fn a_hash_size_that_argon2_cannot_use_stops_the_start() {
    for kib in ["7", "4294967296"] {
        let config = crate::support::defaults(&[&format!("passwords.memory_kib={kib}")]);
        let error = mapbound_cli::game(&config).unwrap().start(&config).err().unwrap();
        assert!(error.to_string().contains("`passwords.memory_kib`"), "{error}");
    }
}
