//! The limits on connections and memory count ENet and TCP together.

use crate::prelude::*;
use mapbound::prelude::{LoginContext, Result, Step};
use mapbound_tests::{Lab, Subject};

#[test]
fn connections_beyond_the_limit_are_refused_with_the_reason_until_one_closes() {
    let (server, _) = lab(&["limits.connections_max=2"]);
    let (_ann, bob) = (server.join(0, "ann"), server.dial().enter(0, "bob"));
    server.dial().expect_farewell(Reason::ShardFull);
    server.connect().expect_farewell(Reason::ShardFull);
    bob.disconnect();
    server.await_stats("room", |stats| stats.connections == 1);
    server.dial().enter(0, "bob");
    server.assert_closed(&[("shard_full", 2)]);
}

#[test]
fn a_refused_login_hears_why() {
    let (server, _) = lab(&["maps.0.players_max=1"]);
    let _ann = server.join(0, "ann");
    for (map, name, reason) in [(0, "bob", Reason::MapFull), (1, "ann", Reason::AlreadyOnline)] {
        let mut client = server.dial();
        client.send(login(map, name));
        client.expect_farewell(reason);
    }
}

#[test]
fn a_client_that_has_not_proved_its_address_takes_no_place() {
    let (server, _) = lab(&["limits.connections_max=1"]);
    // Only a CONNECT is addressed to nobody.
    let only_connects =
        |now, way, it: &[u8]| if way == Way::Down || it[..2] == [0x8F, 0xFF] { vec![now] } else { vec![] };
    let _unproven = [(); 5].map(|()| server.dial_over(Box::new(only_connects)));
    server.dial().enter(0, "ann").round_trip();
    let stats = server.stats();
    assert_eq!((stats.enet.unproven, stats.connections), (5, 1));
}

#[test]
fn at_the_limit_of_all_inboxes_the_largest_goes_first_whatever_carries_it() {
    let (server, lab) = lab(&["limits.inbox_total_bytes_max=80000"]);
    let (mut small, gate) = (server.join(0, "small"), Gate::default());
    let mut large = server.dial_over(gate.stopping(Way::Up, b"hole")).enter(1, "large");
    large.send(Order::Echo(Rest(&[&[9; 50_000][..], b"hole"].concat())));
    server.await_stats("the fragments", |stats| stats.inbox_bytes > 45_000);
    let message = frame(Order::Echo(Rest(&[9; 35_000])));
    small.write(&message[..message.len() - 1]);

    await_events(&lab, "Player::on_leave large out_of_memory", 1);
    assert!(server.stats().inbox_bytes <= 80_000);
    small.write(&[9]);
    small.expect_said(&[9; 35_000]);
    server.assert_closed(&[("out_of_memory", 1)]);
}

#[test]
fn at_the_limit_of_all_backlogs_the_largest_goes_first_whatever_carries_it() {
    let (server, lab) = lab(&["limits.backlog_total_bytes_max=3000000"]);
    let (mut small, mut large) = (server.join_narrow(0, "small"), server.dial().enter(1, "large"));
    // One message goes whole to the link, and so is in no queue.
    large.send(Order::Pour(1, 2_000_000));
    large.freeze(true);
    server.await_stats("the large backlog", |stats| stats.backlog_bytes > 1_900_000);
    small.send(Order::Pour(1200, 1000));

    await_events(&lab, "Player::on_leave large out_of_memory", 1);
    assert!(server.stats().backlog_bytes <= 3_000_000);
    small.expect_lines(1200, 1000);
    server.assert_closed(&[("out_of_memory", 1)]);
}

#[test]
fn a_login_whose_answers_pile_up_is_closed_as_a_slow_reader() {
    fn chatter(login: &mut LoginContext) -> Result<Step<Subject>> {
        login.send(Rest(&[7; 50_000]));
        Ok(Step::next(chatter))
    }
    let settings = [ENET, "limits.backlog_bytes_max=200000", "net.close_timeout=200ms"];
    let server = Server::start(Lab::default().game_with(chatter), &quick(&settings));
    let deaf = server.dial_over(Gate::default().stopping(Way::Down, &[7; 8]));
    deaf.send_on(0, Mode::Reliable, [1_u8; 20]);
    server.await_stats("the close", |stats| !stats.closed.is_empty());
    server.await_empty();
    server.assert_closed(&[("slow_reader", 1)]);
}
