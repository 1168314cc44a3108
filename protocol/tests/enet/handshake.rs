//! What a host does for clients that have not proved their address, and how it tells clients apart.

use crate::net::{CLIENT, DEAD, GOOD, Inbox, Net, SERVER, millis};
use crate::raw::{self, Answer, Door, Raw};
use mapbound_protocol::enet::{Datagrams, End, Fault, Mode, Peer, Settings, State};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

fn door() -> Door {
    Door::new(Settings::default())
}

#[test]
fn unproven_connects_displace_no_peer_even_from_its_own_address() {
    let mut raw = Raw::new(Settings::default());
    for attempt in 2..20_000 {
        raw.door.knock(if attempt % 9 == 0 { 0 } else { attempt as usize }, 0, attempt);
    }
    raw.give(&raw::reliable(0, 1, b"still here")).unwrap();
    assert_eq!((raw.peer().state(), raw.got().len(), raw.door.host.keys().count()), (State::Connected, 1, 1));
    raw.door.join(1, 0, 1);
}

#[test]
fn a_flood_of_connects_takes_about_five_megabytes_and_is_forgotten() {
    let mut door = Door::new(Settings::default());
    let allocated = allocation_counter::measure(|| {
        for attempt in 0..150_000u32 {
            let ip = IpAddr::from(Ipv6Addr::from(u128::from(attempt)));
            door.knock((SocketAddr::new(ip, 1), ip), 0, attempt).unwrap();
        }
        assert_eq!(door.host.unproven(), 14_000);
    });
    assert!((4_000_000..6_000_000).contains(&allocated.bytes_current), "{allocated:?}");
    door.now = door.host.deadline().unwrap();
    let freed = allocation_counter::measure(|| assert_eq!(door.poll(), []));
    assert!(allocated.bytes_current + freed.bytes_current < 1000, "{freed:?}");
    assert_eq!((door.now.as_secs(), door.host.unproven(), door.host.deadline()), (30, 0, None));
}

#[test]
fn an_unproven_client_draws_at_most_three_times_its_bytes_whatever_it_sends() {
    for seed in 0..50 {
        let (mut door, mut rng) = (door(), fastrand::Rng::with_seed(seed));
        let answer = door.knock(0, 0, 1).unwrap();
        let (mut sent, mut drawn) = (raw::connect(0, 1).len(), door.host.out.bytes());
        let smallest = [&answer.id.to_be_bytes()[..], &raw::unreliable(0, 0, 1, &[])].concat();
        let wrong = Answer { challenge: !answer.challenge, ..answer }.proof();
        let choices =
            [raw::datagram(answer.id, &raw::ping(1)), smallest, wrong, raw::connect(0, 1), raw::connect(1, 2)];
        let choices = &choices[..rng.usize(1..=choices.len())];
        for _ in 0..200 {
            let datagram = rng.choice(choices).unwrap();
            door.now += millis(rng.u64(..200));
            _ = door.give(0, datagram);
            assert_eq!(door.poll(), []);
            (sent, drawn) = (sent + datagram.len(), drawn + door.host.out.bytes());
            assert!(drawn <= 3 * sent, "seed {seed}");
        }
        assert!(drawn > 1000, "it is answered again");
    }
}

#[test]
fn only_the_right_challenge_with_the_right_id_from_the_right_address_proves_it() {
    let mut door = door();
    let answer = door.knock(0, 0, 1).unwrap();
    assert_eq!(door.give(1, &answer.proof()), Err(Fault::Stranger));
    assert_eq!(door.give(0, &Answer { id: answer.id ^ 0x1000, ..answer }.proof()), Err(Fault::Stranger));
    let guesses = [answer.challenge ^ 1, answer.challenge].map(|time| raw::ack(0xFF, 1, time));
    for commands in [&guesses[0], &guesses.concat(), &raw::reliable(0, 1, b"let me in")] {
        door.give(0, &raw::datagram(answer.id, commands)).unwrap();
        assert_eq!(door.poll(), []);
    }
    door.give(0, &answer.proof()).unwrap();
    assert_eq!((door.poll().len(), door.host.unproven()), (1, 0));
}

#[test]
fn a_repeated_connect_draws_the_same_answer_and_none_once_it_is_proved() {
    let mut door = door();
    let answer = door.knock(0, 0, 1).unwrap();
    door.now += millis(500);
    assert_eq!((door.knock(0, 0, 1), door.host.unproven()), (Some(answer), 1));
    door.give(0, &answer.proof()).unwrap();
    assert_eq!(door.knock(0, 0, 1), None);
}

#[test]
fn copies_of_an_old_handshake_displace_nobody() {
    let mut door = door();
    let old = door.knock(0, 0, 1).unwrap();
    door.give(0, &old.proof()).unwrap();
    let key = door.poll()[0];
    door.host.remove(door.now, key);
    door.now += millis(500);
    let (new, _) = door.join(0, 0, 2);
    door.knock(0, 0, 1);
    door.give(0, &old.proof()).unwrap();
    assert_eq!((door.host.keys().count(), door.host.get(new).0.state()), (1, State::Connected));
}

#[test]
fn a_client_whose_acknowledgement_of_the_answer_is_lost_gets_in_whether_it_sends_or_not() {
    for sends in [0, 1] {
        let mut net = Net::new(Settings::default(), 1);
        net.dial(Settings::default());
        net.run(15);
        net.link = DEAD;
        net.run_until(|net| net.state(CLIENT) == State::Connected);
        net.link = GOOD;
        (0..sends).for_each(|_| net.send(CLIENT, 0, Mode::Reliable, b"hello"));
        assert!(net.run_until(|net| net.is_accepted(0) && net.got(SERVER).len() == sends) > millis(20));
    }
}

#[test]
fn a_client_that_starts_again_replaces_its_old_connection_and_gets_nothing_of_it() {
    let mut door = door();
    let (old, _) = door.join(0, 0, 1);
    let (mut client, mut out, mut inbox) =
        (Peer::connect(Settings::default(), 2, door.now), Datagrams::default(), Inbox::default());
    client.flush(door.now, &mut out, 0, |_| {});
    door.give(0, out.iter().next().unwrap().1).unwrap();
    door.host.send(door.now, old, |burst| burst.send(0, Mode::Reliable, b"for the old one").unwrap());
    let outcomes = door.host.out.iter().map(|(_, it)| client.handle_datagram(door.now, it, |it| inbox.take(it)));
    assert_eq!((outcomes.collect(), inbox.got), (vec![Ok(()), Err(Fault::Stranger)], vec![]));
    assert_eq!(door.host.get(old).0.state(), State::Connected);
    client.flush(door.now, &mut out, 0, |_| {});
    door.give(0, out.iter().last().unwrap().1).unwrap();
    let states: Vec<_> = door.poll().iter().map(|&key| (key == old, door.host.get(key).0.state())).collect();
    assert_eq!(states, [(true, State::Closed(End::Disconnected(0))), (false, State::Connected)]);
}

#[test]
fn one_address_holds_256_connections_that_each_get_their_own_packets() {
    let mut door = door();
    let late = door.knock(0, 999, 999).unwrap();
    let joined: Vec<_> = (0..256).map(|number| door.join(0, number, number.into())).collect();
    assert_eq!((door.knock(0, 256, 256), door.give(0, &late.proof())), (None, Err(Fault::Stranger)));
    for (key, id) in joined {
        door.give(0, &raw::datagram(id, &raw::reliable(0, 1, &id.to_be_bytes()))).unwrap();
        assert_eq!(door.host.get(key).1.got, [(0, Mode::Reliable, id.to_be_bytes().into())]);
    }
}

#[test]
fn ten_thousand_peers_share_a_host_and_poll_gives_only_those_that_need_it() {
    let mut door = door();
    let mut join = |address: usize| {
        door.now = millis(address as u64 / 20);
        door.join(address, 0, 1)
    };
    let joined: Vec<_> = (0..10_000).map(&mut join).collect();
    assert_eq!((door.host.keys().count(), door.poll()), (10_000, vec![]));
    for address in [9999, 4096, 4096] {
        door.give(address, &raw::datagram(joined[address].1, &raw::ping(2))).unwrap();
    }
    assert_eq!(door.poll(), [joined[9999].0, joined[4096].0]);
    door.now = door.host.deadline().unwrap();
    assert_eq!(door.poll(), Vec::from_iter(joined[..20].iter().map(|it| it.0)), "the first to join are pinged");
}

#[test]
fn a_host_that_has_stopped_accepting_serves_only_those_that_it_has() {
    let mut raw = Raw::new(Settings::default());
    let answer = raw.door.knock(1, 0, 1).unwrap();
    raw.door.host.stop_accepting();
    assert_eq!((raw.door.knock(2, 0, 1), raw.door.give(1, &answer.proof())), (None, Err(Fault::Stranger)));
    assert_eq!(raw.give(&raw::ping(2)), Ok(()));
}
