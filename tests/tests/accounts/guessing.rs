//! The limits on passwords, and a storm of them.

use crate::demo::*;
use crate::support::login as guest;
use mapbound::Reason::{self, TooManyAttempts, WrongPassword};
use mapbound::testing::{Client, Sim};

const HOME: &str = "192.0.2.1";

/// The demo with `settings`, where ann has registered from [`HOME`].
fn with_ann(settings: &str) -> Sim {
    let mut sim = demo(settings, 0);
    assert_eq!(attempt(&mut sim, HOME, "ann", PASSWORD), None);
    sim
}

/// Why it was refused, if it was.
#[track_caller]
fn attempt(sim: &mut Sim, from: &str, name: &str, word: &str) -> Option<Reason> {
    let client = sim.knock_from(from, password(0, name, word));
    sim.outcome(client).err()
}

#[test]
fn failures_are_limited_for_each_address_until_the_window_has_passed() {
    let households = [
        (["198.51.100.1", "::ffff:198.51.100.1"], "198.51.100.2"),
        (["127.0.0.1", "127.0.0.1"], "198.51.100.2"),
        (["::1", "::1"], "198.51.100.2"),
        (["2001:db8:0:1::1", "2001:db8:0:1:ffff::2"], "2001:db8:0:2::1"),
    ];
    for (addresses, neighbour) in households {
        let mut sim = with_ann("passwords.failures_per_account_max = 1000");
        for from in addresses.iter().cycle().take(30) {
            assert_eq!(attempt(&mut sim, from, "ann", "guess"), Some(WrongPassword));
        }
        assert_eq!(attempt(&mut sim, neighbour, "ann", PASSWORD), None);
        let visitor = sim.knock_from(addresses[0], guest(0, "visitor"));
        sim.outcome(visitor).unwrap();
        sim.run_for(290 * SECOND);
        for word in ["guess", PASSWORD] {
            assert_eq!(attempt(&mut sim, addresses[0], "ann", word), Some(TooManyAttempts), "{addresses:?}");
        }
        sim.run_for(10 * SECOND);
        assert_eq!(attempt(&mut sim, addresses[0], "ann", PASSWORD), None);
    }
}

#[test]
fn strangers_share_one_limit_for_an_account_and_cannot_lock_its_owner_out_at_home() {
    let mut sim = with_ann("");
    for (number, name) in (0..10).zip(["ann", "ANN"].iter().cycle()) {
        assert_eq!(attempt(&mut sim, &format!("198.51.100.{number}"), name, "guess"), Some(WrongPassword));
    }
    assert_eq!(attempt(&mut sim, "203.0.113.1", "ann", PASSWORD), Some(TooManyAttempts));
    assert_eq!(attempt(&mut sim, HOME, "ann", "typo"), Some(WrongPassword));
    assert_eq!(attempt(&mut sim, HOME, "ann", PASSWORD), None);
    (0..2).for_each(|_| assert_eq!(attempt(&mut sim, "203.0.113.1", "bob", PASSWORD), None));
    sim.run_for(300 * SECOND);
    assert_eq!(attempt(&mut sim, "203.0.113.1", "ann", PASSWORD), None);
}

#[test]
fn a_familiar_address_has_a_limit_too_which_no_success_resets() {
    let mut sim = with_ann("");
    for _ in 0..10 {
        assert_eq!(attempt(&mut sim, HOME, "ann", PASSWORD), None);
        assert_eq!(attempt(&mut sim, HOME, "ann", "guess"), Some(WrongPassword));
    }
    assert_eq!(attempt(&mut sim, HOME, "ann", PASSWORD), Some(TooManyAttempts));
}

#[test]
fn guesses_sent_all_at_once_get_no_more_tries() {
    let mut sim = with_ann("");
    let clients: Vec<_> = (0..200).map(|_| sim.knock(password(0, "ann", "guess"))).collect();
    clients.into_iter().for_each(|client| _ = sim.outcome(client).unwrap_err());
    assert_eq!(sim.stats().closed, [("wrong_password", 10), ("too_many_attempts", 190)].into());
}

#[test]
fn new_accounts_are_limited_for_each_address_but_loopback() {
    let mut sim = with_ann("passwords.registrations_per_address_max = 2");
    assert_eq!(
        ["bob", "cat", "ann"].map(|it| attempt(&mut sim, HOME, it, PASSWORD)),
        [None, Some(TooManyAttempts), None]
    );
    assert_eq!(["cat", "dan", "eve"].map(|it| attempt(&mut sim, "127.0.0.1", it, PASSWORD)), [None, None, None]);
}

fn register(sim: &mut Sim, numbers: std::ops::Range<u32>) -> Vec<Client> {
    numbers.map(|number| sim.knock(owner(1, &format!("p{number}")))).collect()
}

#[test]
fn a_storm_of_passwords_holds_up_neither_guests_nor_tokens() {
    let mut sim = demo(&format!("tokens.secret = '{SECRET}'\nlogin.threads = 64"), 0);
    sim.set_jitter(100 * MS);
    let storm = register(&mut sim, 0..1000);
    assert!(sim.run_until(10 * SECOND, |sim| sim.stats().players > 0));
    sim.join(guest(0, "visitor"));
    sim.join(token(&token_for("ann")));
    assert!(sim.stats().players < 300, "they waited for the storm");
    storm.into_iter().for_each(|client| _ = sim.outcome(client).unwrap());
}

#[test]
fn a_lasting_storm_of_passwords_still_lets_in_as_many_as_can_be_hashed() {
    let mut sim = demo("login.timeout = '2s'\nlogin.threads = 64", 0);
    // Two hashers then manage about 120 a second, and 400 come.
    sim.set_jitter(100 * MS);
    let mut players = Vec::new();
    for round in 0..700 {
        register(&mut sim, 4 * round..4 * round + 4);
        sim.run_for(10 * MS);
        players.push(sim.stats().players);
    }
    assert!(sim.stats().closed["login_timeout"] > 500);
    assert!(players[699] - players[499] > 150, "{} got in over the last 2 s", players[699] - players[499]);
}
