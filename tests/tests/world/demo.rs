//! The demo game's TRAVEL, WHISPER and dungeon, byte for byte as outside clients rely on them.

use crate::support::*;
use mapbound::Config;
use mapbound::protocol::encode;
use mapbound_cli::messages::Reply;
use std::assert_matches;

const DUNGEON: i32 = 100_001;

struct Demo(Sim);

impl Demo {
    fn new(config: &str) -> Self {
        log::capture();
        let config = Config::parse(config).unwrap();
        Self(Sim::with_config(mapbound_cli::game(&config).unwrap(), &config, 0).unwrap())
    }

    /// A guest, and its number.
    fn join(&mut self, name: &str, map: i32) -> (Client, i32) {
        let client = self.0.connect();
        self.0.send(client, (1i16, map, name, None::<&str>));
        let (opcode, number, entered) = self.0.recv::<(i16, i32, i32)>(client);
        assert_eq!((opcode, entered), (101, map));
        (client, number)
    }

    fn travel(&mut self, client: Client, map: i32) {
        self.0.send(client, (4i16, map));
    }

    fn say(&mut self, client: Client, text: &[u8]) {
        self.0.send(client, (2i16, Rest(text)));
    }

    fn whisper(&mut self, client: Client, to: &str, text: &[u8]) {
        self.0.send(client, (5i16, to, Rest(text)));
    }

    #[track_caller]
    fn expect(&mut self, client: Client, message: impl Encode) {
        let (expected, Rest(heard)) = (encode(message).unwrap(), self.0.recv(client));
        assert_eq!(heard, expected, "{:?}", mapbound::protocol::decode::<Reply>(heard));
    }

    #[track_caller]
    fn expect_silence(&mut self, clients: &[Client]) {
        self.0.run_for(SECOND);
        assert!(clients.iter().all(|&client| !self.0.has_message(client) && !self.0.is_closed(client)));
    }
}

#[test]
fn travel_gives_a_welcome_with_the_same_number_and_nobody_else_hears_of_it() {
    let mut demo = Demo::new("");
    let [(ann, number), (old, _), (new, _)] =
        [("ann", 0), ("old", 0), ("new", 3)].map(|(name, map)| demo.join(name, map));
    demo.say(ann, b"bye");
    demo.travel(ann, 3);
    demo.say(ann, b"hi");
    [ann, old].into_iter().for_each(|client| demo.expect(client, (102i16, number, Rest(b"bye"))));
    demo.expect(ann, (101i16, number, 3));
    [ann, new].into_iter().for_each(|client| demo.expect(client, (102i16, number, Rest(b"hi"))));
    demo.travel(ann, 3);
    demo.expect(ann, (101i16, number, 3));
    demo.expect_silence(&[ann, old, new]);
}

#[test]
fn a_refused_traveller_stays() {
    let mut demo = Demo::new("maps.1.players_max = 1");
    let ((ann, number), _) = (demo.join("ann", 0), demo.join("bob", 1));
    let unknown = [4, -1, i32::MIN, 1 << 30].map(|map| (map, "there is no such map"));
    for (map, why) in unknown.into_iter().chain([(1, "the map is full")]) {
        demo.travel(ann, map);
        demo.say(ann, b"here");
        demo.expect(ann, (100i16, why));
        demo.expect(ann, (102i16, number, Rest(b"here")));
    }
}

#[test]
fn a_whisper_reaches_only_that_player_on_any_map_with_its_bytes_unchanged() {
    let mut demo = Demo::new("");
    let clients = [("Ann", 0), ("Bob", 0), ("Café", 1), ("Dan", DUNGEON)].map(|(name, map)| demo.join(name, map).0);
    for (client, name) in clients.into_iter().zip(["ann", "BOB", "CAFE\u{301}", "dan"]) {
        for text in [&b"\0\xFF"[..], b"", &[7; 65_000]] {
            demo.whisper(clients[0], name, text);
            demo.expect(client, (105i16, "Ann", Rest(text)));
        }
    }
    demo.expect_silence(&clients);
}

#[test]
fn a_whisper_to_nobody_is_refused_and_the_connection_stays() {
    let mut demo = Demo::new("");
    let ((ann, _), (bob, _)) = (demo.join("ann", 0), demo.join("bob", 1));
    demo.0.disconnect(bob);
    demo.0.run_for(SECOND);
    for to in ["bob", "stranger", "", "a\nb", &"x".repeat(33)] {
        demo.whisper(ann, to, b"hello");
        assert_matches!(demo.0.recv(ann), Reply::Refused(_));
    }
    demo.expect_silence(&[ann]);
}

#[test]
fn each_plaza_has_a_dungeon_of_its_own_which_is_freed_when_it_stands_empty() {
    let mut demo = Demo::new("");
    let players = [("ann", 1), ("bob", 1), ("cat", 2)].map(|(name, map)| demo.join(name, map));
    for (client, number) in players {
        demo.travel(client, DUNGEON);
        demo.expect(client, (101i16, number, DUNGEON));
    }
    let [(ann, number), (bob, _), (cat, _)] = players;
    demo.say(ann, b"dark");
    [ann, bob].into_iter().for_each(|client| demo.expect(client, (102i16, number, Rest(b"dark"))));
    demo.expect_silence(&[ann, bob, cat]);
    assert_eq!(demo.0.stats().maps.len(), 9);
    [ann, bob, cat].into_iter().for_each(|client| demo.travel(client, 0));
    demo.0.run_for(31 * SECOND);
    assert_eq!(demo.0.stats().maps.len(), 7);
}

#[test]
fn a_dungeon_warns_shuts_its_door_and_caves_in_and_the_next_one_is_new() {
    let mut demo = Demo::new("game.dungeon.lifetime_secs = 20");
    let ((ann, number), (bob, _)) = (demo.join("ann", DUNGEON), demo.join("bob", 0));
    demo.expect(ann, (102i16, 0, Rest(b"The roof is giving way!")));
    assert_eq!(demo.0.now().as_secs(), 18);
    demo.travel(bob, DUNGEON);
    demo.expect(bob, (100i16, "the dungeon is about to cave in"));
    demo.expect(ann, (101i16, number, 0));
    assert_eq!(demo.0.now().as_secs(), 20);
    demo.travel(ann, DUNGEON);
    demo.expect(ann, (101i16, number, DUNGEON));
}
