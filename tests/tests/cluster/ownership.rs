//! A character is played in one place, whatever becomes of the shard that has it.

use crate::nomad::{Gate, Visitor};
use crate::support::*;
use crate::world::{World, let_run};
use mapbound::Reason;
use mapbound::protocol::{Rest, decode};
use mapbound_cli::messages::{Reply, Request};
use std::time::Duration;

fn knock(shard: &impl Listening, map: i32, name: &str) -> Peer {
    let mut peer = shard.connect();
    peer.send(Request::Login { map, name: name.into(), password: Some("sesame".into()) });
    peer
}

fn log_in(shard: &impl Listening, map: i32, name: &str) -> Peer {
    let mut peer = knock(shard, map, name);
    peer.expect_welcome(map);
    peer
}

#[track_caller]
fn expect_gold(peer: &mut Peer, request: Request, gold: i64) {
    peer.send(request);
    assert_eq!(decode::<Reply>(&peer.body().unwrap()).unwrap(), Reply::Gold(gold));
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_login_that_is_refused_disturbs_nobody_on_another_shard() {
    let world = World::new();
    let [a, b] = [("a", 0), ("b", 2)].map(|(name, first)| world.demo(name, first, ""));
    let (mut ann, mut guest) = (log_in(&a, 0, "ann"), a.join(1, "bob"));
    knock(&b, 99, "ann").expect_farewell(Reason::UnknownMap);
    knock(&b, 2, "bob").expect_farewell(Reason::AlreadyOnline);
    expect_gold(&mut ann, Request::Purse, 1000);
    guest.round_trip();
    drop(guest);
    a.join(1, "bob");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn of_logins_that_race_on_two_shards_one_remains() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let mut first = Visitor::enter(&a, "member ann 0");
    let mut second = Visitor::enter(&b, "member ann 0");
    first.expect("taken_over");
    second.say("show").expect(r#""" "" Some(2)"#);

    let mut racers: Vec<_> = (0..10).map(|it| Visitor::new([&a, &b][it % 2].address(), "member ann 0")).collect();
    second.expect("taken_over");
    let entered: Vec<_> = racers.iter_mut().map(|racer| racer.hears("in 0")).collect();
    wait_for("one connection", || (a.stats().players + b.stats().players == 1).then_some(()));
    let alive = racers
        .iter_mut()
        .zip(entered)
        .map(|(racer, entered)| if entered { racer.say("echo alive") } else { racer }.hear());
    let mut fates: Vec<_> = alive.collect();
    fates.sort();
    assert_eq!(fates, [vec!["alive"], vec!["taken_over"; 9]].concat());
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_takeover_waits_for_the_last_save_however_slow_its_map() {
    let (world, gate) = (World::new(), Gate::new());
    let (a, b) = world.pair(&[]);
    let mut first = Visitor::enter(&a, "member ann 1");
    first.say(&format!("count, wait {}", gate.address()));
    let hook = wait_for("the hook", || gate.poll());
    let mut second = Visitor::new(b.address(), "member ann 2");
    first.expect("taken_over");
    let_run(&b, Duration::from_millis(500));
    assert_eq!(b.stats().players, 0);
    drop(hook);
    second.expect("in 2").say("show").expect(r#""" "" Some(102)"#);
}

/// With the default lease. A login waits for 30 s, and this client for 20.
#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_dead_shards_characters_log_in_elsewhere_and_its_standby_brings_its_maps_back() {
    let world = World::new();
    let (a, b) = (world.demo("a", 0, "--set login.timeout=15s"), world.demo("b", 2, ""));
    let (mut ann, mut bob) = (log_in(&a, 0, "ann"), log_in(&b, 2, "bob"));
    expect_gold(&mut bob, Request::Give { to: "ann".into(), amount: 7 }, 993);
    let standby = world.demo("b", 2, "");
    standby.await_log("stand");
    assert_eq!(standby.addresses(), []);

    b.signal("KILL");
    // The shard would close it after 15 s.
    expect_gold(&mut log_in(&a, 0, "bob"), Request::Purse, 993);
    expect_gold(&mut ann, Request::Purse, 1007);
    standby.join(3, "cat");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_shard_that_was_paused_past_its_lease_neither_plays_on_nor_writes_and_then_starts_again() {
    let (world, lease) = (World::new(), "--set store.lease=3s");
    let (a, mut b) = (world.demo("a", 0, lease), world.demo("b", 2, lease));
    let (_ann, mut stale) = (log_in(&a, 0, "ann"), log_in(&b, 2, "bob"));

    b.signal("STOP");
    let mut bob = log_in(&a, 0, "bob");
    expect_gold(&mut bob, Request::Give { to: "ann".into(), amount: 1000 }, 0);
    stale.send(Request::Say(Rest(b"still here")));
    stale.send(Request::Give { to: "ann".into(), amount: 1000 });
    b.signal("CONT");
    stale.expect_farewell(Reason::Shutdown);
    drop(stale);

    let again = wait_for("the shard to start again", || b.addresses().get(1).copied());
    let mut ann = Peer::connect(again);
    ann.send(Request::Login { map: 2, name: "ann".into(), password: Some("sesame".into()) });
    ann.expect_welcome(2);
    expect_gold(&mut ann, Request::Purse, 2000);
    b.await_log("lost its lease");
    b.stop();
}

#[test]
fn half_a_cluster_is_refused_with_what_it_lacks() {
    let (nats, store) = ("--nats nats://127.0.0.1:1", "--store postgres://127.0.0.1:1/world");
    for (program, flags, lacking) in [
        (DEMO, "--shard a".to_owned(), "--nats"),
        (DEMO, nats.to_owned(), "--shard"),
        (DEMO, format!("--shard a {nats}"), "PostgreSQL"),
        (CHAT, format!("--shard a {nats} {store}"), "with_shards"),
        (
            DEMO,
            format!("--shard a {nats} {store} --listen 0.0.0.0:0 --set net.allow_cleartext=true"),
            "cluster.advertise",
        ),
        (DEMO, "--first-plaza 99999".to_owned(), "the field"),
    ] {
        let mut check = Process::spawn(&mut command(program, &format!("check {flags}")));
        assert_eq!(check.wait(), 1);
        assert_mentions(&check.log(), &[lacking]);
    }
}
