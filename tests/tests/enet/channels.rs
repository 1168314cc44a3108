//! Which channel a message takes, and the order that follows from it.

use crate::prelude::*;
use mapbound::prelude::{Decode, Encode, Game, Player, PlayerContext, Result, Scene, Step};
use mapbound::protocol::{Delivery, Lane, decode};

const KINDS: [Delivery; 4] = [Delivery::RELIABLE, Delivery::DROPPABLE, Delivery::UNSEQUENCED, Delivery::latest(0)];
const LATEST: u8 = 3;

/// Asks for `count` numbered messages of 1,000 bytes, with one of `KINDS`.
#[derive(Encode, Decode)]
struct Wish {
    lane: u8,
    kind: u8,
    count: u32,
}

struct Wisher;

impl Player for Wisher {
    type Message<'a> = Wish;

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, Wish { lane, kind, count }: Wish) -> Result {
        let delivery = KINDS[usize::from(kind)].in_lane(Lane(lane));
        (0..count).for_each(|number| cx.reply((number, Rest(&[0; 996])).with_delivery(delivery)));
        Ok(())
    }
}

struct Well;

impl Scene for Well {
    type Player = Wisher;
}

fn well() -> Server {
    let game = Game::new(|_| Ok(Step::enter(0, Wisher))).map(0, || Well);
    Server::start(game.lane(Lane(0), 1, 10).lane(Lane(1), 0, 10), &quick(&[ENET]))
}

fn number(body: &[u8]) -> u32 {
    decode::<(u32, Rest)>(body).unwrap().0
}

#[test]
fn enet_and_tcp_players_share_a_map_and_travel() {
    let server = plaza(&[]);
    let (mut ann, mut bob) = (server.dial().enter(0, "ann"), server.join(0, "bob"));
    for map in [1, 2, 0] {
        ann.say(b"from ENet");
        assert_eq!([ann.hear(), bob.hear()], [(); 2].map(|()| Heard::Said(ann.number, b"from ENet".into())));
        bob.send(Request::Emote(Rest(b"from TCP")));
        assert_eq!([ann.hear(), bob.hear()], [(); 2].map(|()| Heard::Emoted(bob.number, b"from TCP".into())));
        ann.send_on(0, Mode::Reliable, [Request::Travel { map }, Request::Say(Rest(b"alone"))]);
        ann.expect_welcome(map);
        ann.expect_said(b"alone");
        bob.send(Request::Travel { map });
        bob.expect_welcome(map);
    }
}

#[test]
fn each_lane_has_two_channels_or_else_uses_those_of_lane_0() {
    let server = well();
    let modes = [Mode::Reliable, Mode::Unreliable, Mode::Unsequenced, Mode::Reliable];
    for (channels, lane, expected) in [
        (2, 0, [0, 1, 1, 0]),
        (32, 1, [2, 3, 3, 2]),
        (255, 7, [14, 15, 15, 14]),
        (4, 1, [2, 3, 3, 2]),
        (3, 1, [0, 1, 1, 0]),
        (2, 7, [0, 1, 1, 0]),
        (1, 1, [0, 0, 0, 0]),
    ] {
        let mut client = server.dial_with(Settings { channels, ..Settings::default() }, clear());
        client.send("login");
        for kind in 0..4 {
            client.send(Wish { lane, kind: kind as u8, count: 1 });
            let packet = client.packet().unwrap();
            assert_eq!((packet.channel, packet.mode), (expected[kind], modes[kind]), "lane {lane} on {channels}");
        }
    }
}

#[test]
fn a_client_may_send_on_any_channel_in_any_mode_and_an_empty_packet_is_no_message() {
    let (server, _) = lab(&[]);
    let mut ann = server.dial_with(Settings { checksum: true, ..Settings::default() }, clear()).enter(0, "ann");
    for (channel, mode) in [(1, Mode::Unreliable), (1, Mode::Unsequenced), (0, Mode::Unreliable), (31, Mode::Reliable)]
    {
        for bytes in [10, 5000] {
            ann.send_on(channel, mode, [Rest(b"")]);
            ann.send_on(channel, mode, [Order::Echo(Rest(&line(0, bytes)))]);
            ann.expect_lines(1, bytes);
        }
    }
}

#[test]
fn a_busy_link_is_sent_the_latest_value_and_not_all_before_it() {
    let server = well();
    let mut client = server.dial();
    client.send("login");
    client.send(Wish { lane: 1, kind: LATEST, count: 1000 });
    let before: Vec<_> = std::iter::repeat_with(|| number(&client.body().unwrap())).take_while(|&n| n < 999).collect();
    assert!(before.is_sorted() && before.len() < 200, "{before:?}");
    assert_eq!(server.stats().throttle.replaced_bytes, 1004 * (999 - before.len() as u64));
}

#[test]
fn an_urgent_lane_overtakes_what_is_queued_for_a_busy_link() {
    let server = well();
    let mut client = server.dial();
    client.send("login");
    client.send_on(0, Mode::Reliable, [Wish { lane: 1, kind: 0, count: 1000 }, Wish { lane: 0, kind: 0, count: 1 }]);
    let (urgent, bulk): (Vec<_>, Vec<_>) =
        (0..1001).map(|place| (place, client.packet().unwrap())).partition(|(_, packet)| packet.channel == 0);
    assert!(bulk.iter().map(|(_, packet)| number(&packet.body)).eq(0..1000));
    assert!(urgent[0].0 < 500, "it came after {}", urgent[0].0);
}

#[test]
fn a_droppable_message_does_not_wait_behind_a_lost_reliable_one() {
    let ((server, _), gate) = (lab(&[]), Gate::default());
    let mut ann = server.dial_over(gate.stopping(Way::Down, b"lost")).enter(0, "ann");
    ann.say(b"lost");
    wait_for("the loss", || (gate.stopped() > 0).then_some(()));
    ann.say(b"behind it");
    // An answer that shares a datagram with the lost one goes with it.
    let first = wait_for("an emote", || {
        ann.send(Order::Emote(Rest(b"wave")));
        Some(ann.arrived()).filter(|arrived| !arrived.is_empty())
    });
    assert!(first.iter().all(|packet| packet.channel == 1 && packet.body.ends_with(b"wave")));
    gate.open();
    let said = std::iter::repeat_with(|| ann.hear()).filter(|heard| !matches!(heard, Heard::Emoted(..)));
    assert!(said.take(2).eq([Heard::Said(0, b"lost".into()), Heard::Said(0, b"behind it".into())]));
}

#[test]
fn messages_that_overtake_the_login_wait_for_it() {
    for settings in [&[][..], &["limits.inbox_bytes_max=1"]] {
        let ((server, _), gate) = (lab(settings), Gate::default());
        let mut ann = server.dial_over(gate.stopping(Way::Up, b"annabel"));
        ann.send_on(2, Mode::Reliable, [Order::Echo(Rest(b"first"))]);
        ann.send_on(1, Mode::Unreliable, [Order::Echo(Rest(b"second"))]);
        ann.send(login(0, "annabel"));
        server.await_stats("the early messages", |stats| stats.inbox_bytes > 0);
        gate.open();
        ann.expect_welcome(0);
        ann.expect_said(b"first");
        ann.expect_said(b"second");
    }
}

#[test]
fn large_broadcasts_reach_everyone_whole_and_in_order_with_or_without_loss() {
    let (server, _) = lab(&["limits.input_bytes_per_sec=9000000"]);
    let paths = [clear(), clear(), lossy(2), lossy(3)].into_iter().zip(["ann", "bob", "cy", "di"]);
    let mut players: Vec<_> = paths.map(|(path, name)| server.dial_over(path).enter(0, name)).collect();
    let mut speaker = server.join(0, "speaker");
    // Around what one datagram holds, and what one segmented send does.
    let lines: Vec<_> = (0..).zip((1340..1390).chain([65_534, 9, 63_000])).map(|(n, bytes)| line(n, bytes)).collect();
    lines.iter().for_each(|text| speaker.say(text));
    lines.iter().for_each(|text| speaker.expect_said(text));
    players.iter_mut().for_each(|player| lines.iter().for_each(|text| player.expect_said(text)));
    let stats = server.await_stats("the acknowledgements", |stats| stats.backlog_bytes == 0).enet;
    assert!(stats.packets.resent > 0 && stats.datagrams_unsent == 0, "{stats:?}");
}
