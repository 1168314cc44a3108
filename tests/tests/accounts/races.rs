//! Logins that race each other, or whose clients go away half way.

use crate::demo::*;
use crate::lobby::{Command, Lobby};
use crate::support::login as guest;
use mapbound::testing::{Client, Sim};
use mapbound::{Reason, Rng};
use mapbound_cli::Hero;
use mapbound_cli::messages::Request;

fn avatars(sim: &Sim) -> usize {
    (0..4).filter_map(|map| sim.players::<Hero>(map)).map(|players| players.len()).sum()
}

/// A shard whose speed depends on the seed, with a seat for only so many.
fn shard(seats: usize, seed: u64) -> (Sim, Rng) {
    let (mut sim, mut rng) = (demo(&format!("limits.players_max = {seats}"), seed), Rng::with_seed(seed));
    sim.set_jitter([0, 5, 40, 300][rng.usize(..4)] * MS);
    sim.slow_store([0, 0, 30, 300][rng.usize(..4)] * MS);
    (sim, rng)
}

/// Starts ten logins some events apart and lets them settle. There are never more than `most` avatars.
fn race<'a>(sim: &mut Sim, rng: &mut Rng, most: usize, login: impl Fn(usize, i32) -> Request<'a>) -> Vec<Client> {
    let spread = [1, 4, 30][rng.usize(..3)];
    let knock = |index| {
        for _ in 0..rng.u32(..spread) {
            sim.step();
            assert!(avatars(sim) <= most);
        }
        sim.knock(login(index, rng.i32(0..4)))
    };
    let racers = (0..10).map(knock).collect();
    assert!(!sim.run_until(15 * SECOND, |sim| avatars(sim) > most), "a character was online twice");
    racers
}

/// The one that is still connected. The last that each of the others heard was one of `reasons`.
#[track_caller]
fn winner(sim: &mut Sim, racers: &[Client], reasons: &[Reason]) -> Client {
    let (losers, winners): (Vec<_>, Vec<_>) = racers.iter().partition(|&&racer| sim.is_closed(racer));
    for loser in losers {
        let reason = sim.outcome(loser).and_then(|_| sim.outcome(loser)).unwrap_err();
        assert!(reasons.contains(&reason), "{reason:?}");
    }
    assert_eq!(winners.len(), 1);
    sim.outcome(winners[0]).unwrap()
}

#[test]
fn of_ten_logins_to_one_account_one_remains_with_the_newest_state() {
    for seed in 0..200 {
        let (mut sim, mut rng) = shard(2, seed);
        let [ann, bob] = ["ann", "bob"].map(|name| sim.join(owner(0, name)));
        // The trade has been made, and may not be on disk yet.
        sim.send(bob, give("ann", 7));
        assert!(sim.run_until(5 * SECOND, |sim| sim.stats().store.unsaved_bytes > 0));
        let racers = race(&mut sim, &mut rng, 2, |_, map| owner(map, "ann"));
        assert_eq!(sim.outcome(ann), Err(Reason::TakenOver), "seed {seed}");
        let ann = winner(&mut sim, &racers, &[Reason::TakenOver]);
        assert_eq!((sim.ask(ann, Request::Purse), avatars(&sim)), (Ok(1007), 2), "seed {seed}");
        sim.leave(ann);
        sim.join(guest(0, "a seat has not leaked"));
    }
}

#[test]
fn of_ten_racing_to_register_a_name_one_password_counts() {
    for seed in 0..200 {
        let (mut sim, mut rng) = shard(9, seed);
        let words = ["one", "two", "three"];
        let racers =
            race(&mut sim, &mut rng, 1, |index, map| password(map, ["ann", "Ann"][index % 2], words[index % 3]));
        let ann = winner(&mut sim, &racers, &[Reason::TakenOver, Reason::WrongPassword]);
        let chosen = racers.iter().position(|&racer| racer == ann).unwrap() % 3;
        for (index, &racer) in racers.iter().enumerate() {
            let wrong = sim.close_reason(racer) == Some(Reason::WrongPassword);
            assert_eq!(wrong, index % 3 != chosen, "seed {seed}");
        }
        assert_eq!(sim.ask(ann, Request::Purse), Ok(1000));
    }
}

#[test]
fn guests_who_ask_for_a_registered_name_never_keep_its_owner_out() {
    for seed in 0..100 {
        let (mut sim, mut rng) = shard(9, seed);
        let ann = sim.join(owner(0, "ann"));
        sim.disconnect(ann);
        let racers =
            race(&mut sim, &mut rng, 1, |index, map| if index == 3 { owner(map, "ann") } else { guest(map, "ann") });
        let registered = Reason::Refused("that name is registered; log in with its password".into());
        assert_eq!(winner(&mut sim, &racers, &[registered]), racers[3], "seed {seed}");
    }
}

#[test]
fn of_guests_and_a_registration_that_race_for_a_name_it_is_registered_only_if_the_owner_gets_it() {
    for seed in 0..300 {
        let (mut sim, mut rng) = shard(9, seed);
        let first = rng.usize(..3);
        let racers = race(
            &mut sim,
            &mut rng,
            1,
            |index, map| if index == first { owner(map, "ann") } else { guest(map, "ann") },
        );
        assert_eq!(sim.stored_gold("ann").is_some(), !sim.is_closed(racers[first]), "seed {seed}");
    }
}

#[test]
fn a_client_that_goes_at_any_step_of_its_login_leaves_no_ghost_claim_or_seat() {
    let mut lobby = Lobby::new(&format!("limits.players_max = 1\ntokens.secret = '{SECRET}'"), 0);
    let (mut rng, mut cut_short) = (Rng::with_seed(0), 0);
    lobby.sim.set_jitter(60 * MS);
    for round in 0..1000 {
        // Each name is registered, and then comes back while its earlier login may be anywhere.
        let (name, entered) = (format!("p{}", round / 8), lobby.visits().0);
        let login = match round / 8 % 4 {
            0 => Command::Guest(name.clone()),
            1 => Command::Token(token_for(&name)),
            _ => Command::Register(name.clone(), PASSWORD.into()),
        };
        let client = lobby.sim.knock(login);
        lobby.sim.send(client, Command::Play(name));
        (0..rng.u32(..40)).for_each(|_| _ = lobby.sim.step());
        cut_short += usize::from(lobby.visits().0 == entered);
        lobby.sim.disconnect(client);
        lobby.sim.run_for([0, 1000][rng.usize(..2)] * MS);
    }
    lobby.sim.run_for(10 * SECOND);
    let (stats, (enters, leaves)) = (lobby.sim.stats(), lobby.visits());
    assert_eq!((stats.players, stats.connections, stats.queued_logins, enters), (0, 0, 0, leaves));
    assert!(cut_short > 200 && enters > 200, "{cut_short} were cut short, and {enters} entered");
    for number in (0..125).filter(|number| number % 4 != 1) {
        let client = lobby.sign_in(&format!("p{number}"));
        assert_eq!(lobby.ask(client, Command::Play(format!("p{number}"))), "level 0");
        lobby.sim.leave(client);
    }
}
