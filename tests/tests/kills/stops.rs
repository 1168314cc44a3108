//! SIGTERM with saves under way.

use crate::site::{Site, passed};
use crate::support::*;
use mapbound_cli::messages::Request;
use rusqlite::Connection;

const NAMES: [&str; 2] = ["Ada", "Bob"];

#[test]
fn sigterm_under_the_trade_bots_exits_0_with_everything_durable() {
    let site = Site::new();
    let (mut shard, bots) = (site.serve(""), site.trade(site.address(), 3));
    site.await_mail();
    shard.stop();
    let _shard = site.serve("");
    assert!(passed(bots)("sessions_lost") > 0);
    site.assert_whole(1);
}

#[test]
fn the_trade_bots_pass_over_enet_and_leave_it_all_in_the_store() {
    let site = Site::new();
    let mut shard = site.serve("--enet 127.0.0.1:0");
    let enet = |line: &str| line.strip_prefix("listening on ").filter(|it| it.starts_with("enet")).map(str::to_owned);
    let counter = passed(site.trade(wait_for("the ENet port", || shard.stdout().lines().find_map(enet)), 2));
    assert!(counter("traded") > 0 && counter("mailed") > 0);
    shard.stop();
    let _shard = site.serve("");
    site.assert_whole(1);
}

/// Locks the store, has Ada give Bob 300, and sends SIGTERM once that has failed to be saved.
fn stop_while_locked(site: &Site, shard: &Process) -> Connection {
    let ([mut ada, _bob], lock) = (NAMES.map(|name| site.log_in(name)), site.database());
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    ada.send(Request::Give { to: NAMES[1].into(), amount: 300 });
    shard.await_log("the store is failing");
    shard.signal("TERM");
    while ada.body().is_some() {}
    lock
}

#[test]
fn sigterm_with_the_store_locked_fails_by_the_deadline_and_names_the_unsaved() {
    let site = Site::new();
    let mut shard = site.serve("--set shard.shutdown_timeout=2s");
    let lock = stop_while_locked(&site, &shard);
    assert_eq!(shard.wait(), 1);
    assert_mentions(&shard.await_log("not saved"), &["locked", NAMES[0], NAMES[1]]);
    drop(lock);
    let _shard = site.serve("");
    assert_eq!(site.balances(&NAMES), [1000, 1000]);
}

#[test]
fn sigterm_waits_for_a_store_that_comes_back_in_time() {
    let site = Site::new();
    let mut shard = site.serve("--set shard.shutdown_timeout=20s");
    drop(stop_while_locked(&site, &shard));
    assert_eq!(shard.wait(), 0);
    let _shard = site.serve("");
    assert_eq!(site.balances(&NAMES), [700, 1300]);
}
