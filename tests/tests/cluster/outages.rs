//! What goes on while one of the services is down.

use crate::nomad::{Gate, Visitor};
use crate::support::*;
use crate::world::{World, await_cluster, let_run};
use mapbound_tests::Service;
use std::time::Duration;

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn without_nats_each_shard_plays_on_and_takeovers_and_mail_still_work() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (mut ann, mut bob) = (Visitor::enter(&a, "member ann 1"), Visitor::enter(&b, "member bob 2"));
    world.0.crash(Service::Nats);
    [&a, &b].into_iter().for_each(|shard| _ = await_cluster(shard, "NATS to be down", |it| !it.connected));

    ann.say("join news, publish news local").expect("local").say("go 0").expect("in 0");
    ann.say("go 2").expect("NoAnswer").say("send bob hello").expect("Unreachable");
    bob.say("take mail, poll mail").expect("TimedOut");
    ann.say("out mail letter").expect("stored");
    bob.expect("letter");
    let mut newer = Visitor::new(a.address(), "member bob 2");
    bob.expect("taken_over");
    newer.follow("b").expect("in 2");

    world.0.start_again(Service::Nats);
    [&a, &b].into_iter().for_each(|shard| _ = await_cluster(shard, "NATS to be back", |it| it.connected));
    ann.say("send bob hello, go 2");
    newer.expect("hello");
    ann.follow("b").expect("in 2");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn without_postgres_play_goes_on_until_the_lease_runs_out_and_then_waits_and_loses_nothing() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (mut ann, _bob) = (Visitor::enter(&a, "member ann 1"), Visitor::enter(&b, "member bob 2"));
    let lease_left = || await_cluster(&a, "its figures", |_| true).lease_left;
    assert!(lease_left().as_secs() < 9);
    world.0.crash(Service::Postgres);

    Visitor::new(a.address(), "guest cat 1").expect("store_down");
    ann.say("out chest ring");
    let mut echoes = 0;
    while lease_left().as_secs() >= 2 {
        ann.say("echo playing").expect("playing");
        echoes += 1;
    }
    assert!(echoes > 0);
    await_cluster(&a, "the lease to run out", |it| it.lease_left.is_zero());
    let ticks = || a.stats().maps[&1.into()].ticks;
    let before = ticks();
    ann.say("echo later");
    // By then both leases have expired in the database too.
    let_run(&a, Duration::from_secs(2));
    assert_eq!(ticks(), before);
    assert!(a.0.operator().readiness().is_err());

    world.0.start_again(Service::Postgres);
    let mut heard = [ann.hear(), ann.hear()];
    heard.sort();
    assert_eq!(heard, ["later", "stored"]);
    await_cluster(&a, "the other shard", |it| it.shards.iter().all(|shard| shard.up));
    wait_for("the other shard to be ready", || b.0.operator().readiness().ok());
    ann.say("go 2").follow("b").expect("in 2").say("poll chest").expect("ring");
    assert_eq!(b.stats().players, 2);
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn without_postgres_a_shard_that_has_nothing_to_save_refuses_moves_too() {
    let world = World::new();
    let (a, _b) = world.pair(&[]);
    let mut ann = Visitor::enter(&a, "guest ann 1");
    world.0.crash(Service::Postgres);
    await_cluster(&a, "a renewal to have failed", |it| it.lease_left.as_secs() < 6);
    ann.say("go 2, echo here").expect("NoAnswer, here");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn once_the_lease_has_run_out_no_turn_is_flushed_and_no_job_starts() {
    let (world, gate) = (World::new(), Gate::new());
    let a = world.nomads("a", &["store.lease=3s", "jobs.threads=1"]);
    let (mut ann, at) = (Visitor::enter(&a, "guest ann 1"), gate.address());
    ann.say(&format!("work {at}, work {at}"));
    let job = wait_for("the first job", || gate.poll());
    ann.say(&format!("wait {at}, echo late"));
    let hook = wait_for("the hook", || gate.poll());
    world.0.crash(Service::Postgres);
    await_cluster(&a, "the lease to run out", |it| it.lease_left.is_zero());

    let sent = a.stats().bytes_out;
    drop((job, hook));
    let_run(&a, Duration::from_millis(500));
    assert_eq!(a.stats().bytes_out, sent);
    assert!(gate.poll().is_none(), "the second job has started");
    world.0.start_again(Service::Postgres);
    ann.expect("late");
    wait_for("the second job", || gate.poll());
}
