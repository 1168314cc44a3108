//! The demo's matchmaking queue, in the test kit, under many orders of events.

use mapbound::protocol::Rest;
use mapbound::testing::{Client, Sim};
use mapbound::{Config, Rng};
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;
use std::time::Duration;

const DUNGEON: i32 = 100_001;
const ARENA: i32 = 100_002;
const SECOND: Duration = Duration::from_secs(1);

/// The demo with a player on each of `maps`.
fn start<const N: usize>(seed: u64, settings: &str, maps: [i32; N]) -> (Sim, [Client; N]) {
    println!("seed {seed}");
    let config = Config::parse(settings).unwrap();
    let mut sim = Sim::with_config(mapbound_cli::game(&config).unwrap(), &config, seed).unwrap();
    sim.set_jitter(Duration::from_millis([5, 60][seed as usize % 2]));
    let players = maps.map(|map| {
        let client = sim.connect();
        sim.send(client, Request::Login { map, name: format!("{client:?}").into(), password: None });
        assert_matches!(sim.recv(client), Reply::Welcome { .. });
        client
    });
    (sim, players)
}

/// All that has come, as the number of each map entered and the text of each refusal.
fn news(sim: &mut Sim, client: Client) -> Vec<String> {
    let next = || match sim.try_recv(client)? {
        Reply::Welcome { map: ARENA, .. } => Some("arena".into()),
        Reply::Welcome { map, .. } => Some(map.to_string()),
        Reply::Refused(reason) => Some(reason.into()),
        other => panic!("{client:?} heard {other:?}"),
    };
    std::iter::from_fn(next).collect()
}

/// Who among `players` hears `speaker`, besides the speaker.
fn company(sim: &mut Sim, speaker: Client, players: &[Client]) -> Vec<Client> {
    sim.send(speaker, Request::Announce(Rest(b"")));
    sim.run_for(SECOND / 2);
    players.iter().copied().filter(|&it| matches!(sim.try_recv(it), Some(Reply::Said { .. }))).collect()
}

fn queue(sim: &mut Sim, player: Client) {
    sim.send(player, Rest(b"\0\x15"));
    sim.run_for(SECOND);
}

fn dither(sim: &mut Sim, rng: &mut Rng) {
    sim.run_for(Duration::from_millis(rng.u64(0..400)));
}

#[test]
fn pairs_from_any_maps_get_an_arena_each_oldest_first() {
    for seed in 0..20 {
        let (mut sim, all @ [a, b, c, d, odd, bystander]) = start(seed, "", [0, 1, DUNGEON, 0, 3, 0]);
        [c, a, d, b, odd].into_iter().for_each(|player| queue(&mut sim, player));
        sim.run_for(60 * SECOND);
        assert_eq!([a, b, c, d].map(|player| news(&mut sim, player)), [["arena"]; 4]);
        assert!(!sim.has_message(odd) && !sim.has_message(bystander));
        assert_eq!([company(&mut sim, a, &all), company(&mut sim, b, &all)], [[c], [d]]);
    }
}

#[test]
fn a_match_finds_a_player_who_is_travelling() {
    for seed in 0..100 {
        let (mut sim, [ann, bob]) = start(seed, "", [0, 1]);
        queue(&mut sim, ann);
        sim.send(bob, Request::Match);
        let mut rng = Rng::with_seed(seed);
        dither(&mut sim, &mut rng);
        sim.send(ann, Request::Travel { map: [2, 77, DUNGEON][rng.usize(..3)] });
        sim.run_for(SECOND * 3 / 2);
        let heard = news(&mut sim, ann);
        assert!(heard.len() == 2 && heard.contains(&"arena".into()), "{heard:?}");
        assert_eq!(news(&mut sim, bob)[0], "arena");
    }
}

#[test]
fn a_match_that_comes_in_the_middle_of_a_journey_is_followed_when_that_ends() {
    for (to, stalled, ending) in [(2, 2, "2"), (77, 0, "there is no such map")] {
        let (mut sim, [ann, bob, _]) = start(0, "", [0, 1, 2]);
        queue(&mut sim, ann);
        sim.stall(stalled, SECOND);
        sim.run_for(SECOND / 5 * u32::from(stalled != 0));
        sim.send(ann, Request::Travel { map: to });
        sim.run_for(SECOND / 5);
        sim.send(bob, Request::Match);
        sim.run_for(10 * SECOND);
        assert_eq!([news(&mut sim, ann), news(&mut sim, bob)], [&[ending, "arena"][..], &["arena"]]);
    }
}

#[test]
fn a_player_who_has_left_the_queue_or_the_game_is_passed_over() {
    for seed in 0..20 {
        let (mut sim, [ann, bob, cat, dan]) = start(seed, "", [0, 1, 2, 3]);
        [Request::Unmatch, Request::Match, Request::Match].into_iter().for_each(|request| sim.send(ann, request));
        [&b"\0\x16"[..], b"\0\x15", b"\0\x16"].into_iter().for_each(|request| sim.send(ann, Rest(request)));
        sim.run_for(2 * SECOND);
        let left = "you have left the queue";
        assert_eq!(news(&mut sim, ann), ["you are in the queue or in a match already", left, left]);
        queue(&mut sim, bob);
        sim.disconnect(bob);
        sim.run_for(SECOND);
        [cat, dan].into_iter().for_each(|player| queue(&mut sim, player));
        sim.run_for(10 * SECOND);
        assert_eq!([ann, cat, dan].map(|player| news(&mut sim, player)), [&[][..], &["arena"], &["arena"]]);
    }
}

#[test]
fn a_player_whose_partner_disconnects_at_any_moment_gets_the_next_one() {
    for seed in 0..200 {
        let (mut sim, [ann, bob, cat]) = start(seed, "", [1, 2, 3]);
        queue(&mut sim, bob);
        sim.send(ann, Request::Match);
        dither(&mut sim, &mut Rng::with_seed(seed));
        sim.disconnect(bob);
        sim.run_for(5 * SECOND);
        let heard = news(&mut sim, ann);
        assert!(heard.is_empty() || heard == ["arena", "0"], "{heard:?}");
        queue(&mut sim, cat);
        assert_eq!([news(&mut sim, ann), news(&mut sim, cat)], [["arena"]; 2]);
        assert_eq!((company(&mut sim, ann, &[cat]), sim.stats().tuples), (vec![cat], 0));
    }
}

#[test]
fn walking_out_ends_a_match_and_frees_the_arena() {
    let (mut sim, [ann, bob, cat]) = start(0, "", [1, 2, 3]);
    let maps = sim.stats().maps.len();
    [ann, bob, cat, bob].into_iter().for_each(|player| queue(&mut sim, player));
    [ARENA, ARENA + 1, 1].into_iter().for_each(|map| sim.send(ann, Request::Travel { map }));
    sim.run_for(10 * SECOND);
    assert_eq!(news(&mut sim, ann), ["arena", "there is no such map", "the map is full", "1"]);
    assert_eq!(news(&mut sim, bob), ["arena", "you are in the queue or in a match already", "0"]);
    assert_eq!((sim.has_message(cat), sim.stats().maps.len()), (false, maps));
}

#[test]
fn a_shard_with_no_room_says_so_and_lets_the_player_ask_again() {
    for (settings, cause) in [("limits.maps_max = 7", "no room"), ("linda.tuple_bytes_max = 1", "larger than")] {
        let (mut sim, players) = start(0, settings, [0, 1]);
        for _ in 0..2 {
            players.into_iter().for_each(|player| queue(&mut sim, player));
            for heard in players.map(|player| news(&mut sim, player)) {
                assert!(heard.len() == 1 && heard[0].contains(cause), "{heard:?}");
            }
        }
    }
}

/// Players ask once, and then may try to travel, withdraw or disconnect while the queue moves.
#[test]
fn in_a_crowd_nobody_is_lost_or_matched_twice_or_left_alone() {
    for seed in 0..30 {
        let (mut sim, players) = start::<48>(seed, "", std::array::from_fn(|index| index as i32 % 4));
        let mut rng = Rng::with_seed(seed);
        for (index, &player) in players.iter().enumerate() {
            sim.send(player, Request::Match);
            (0..rng.u8(0..3)).for_each(|_| sim.send(player, Request::Travel { map: 77 }));
            sim.run_for(Duration::from_millis(rng.u64(0..80)));
            match (rng.u8(0..5), players[index.saturating_sub(1)]) {
                (0, earlier) => sim.send(earlier, Request::Unmatch),
                (1, earlier) => sim.disconnect(earlier),
                _ => {}
            }
        }
        sim.run_for(30 * SECOND);
        let online: Vec<_> = players.into_iter().filter(|&player| !sim.is_closed(player)).collect();
        let (mut matched, mut waiting) = (Vec::new(), 0);
        for &player in &online {
            let mut heard = news(&mut sim, player);
            heard.retain(|it| it != "there is no such map");
            match heard.join(",").replace("arena,0", "").trim_matches(',') {
                "arena" => matched.push(player),
                "" => waiting += 1,
                other => assert_eq!(other, "you have left the queue"),
            }
        }
        assert!(waiting <= 1 && matched.len() >= 20, "{waiting} wait and {} are matched", matched.len());
        matched.into_iter().for_each(|player| assert_eq!(company(&mut sim, player, &online).len(), 1));
        assert_eq!((sim.stats().tuples, sim.stats().hook_errors), (0, 0));
    }
}
