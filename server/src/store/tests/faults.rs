//! A network that fails, and a server that restarts or is set up badly.

use super::relay::{Fault, Relay};
use super::services::Service;
use super::*;
use crate::store::postgres::Role;
use std::sync::atomic::Ordering::SeqCst;

const OPEN_TRANSACTIONS: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'";

fn is_unavailable<T>(outcome: Result<T, StoreError>) -> bool {
    matches!(outcome, Err(StoreError::Unavailable(_)))
}

/// A shard that has stopped just before a commit, with the locks of `x` and `k`.
fn stalled(world: &World, lease: Duration) -> User {
    let (relay, far) = Relay::to(world);
    let mut shard = far.open(Role::Shard("a"), lease).unwrap();
    *relay.fault.lock() = Some(Fault::Abandons);
    assert!(is_unavailable(shard.try_batch(outs("k", &["once"]), &[hold(&["x"], &[])])));
    shard
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_answer_is_lost_lands_once() {
    let world = World::new();
    let (relay, far) = Relay::to(&world);
    let [mut shard] = far.shards(["a"]);
    *relay.fault.lock() = Some(Fault::LosesAnswer);
    assert!(is_unavailable(shard.try_batch(outs("k", &["once"]), &[])));
    assert_eq!(world.sql("SELECT count(*) FROM tuples"), "1");
    shard.retry(outs("k", &["once"])).unwrap();
    assert_eq!(shard.ask(look("k", &[], 9, false)), "once");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shard_renews_and_writes_past_a_transaction_that_it_has_abandoned() {
    let world = World::new();
    let mut shard = stalled(&world, LONG);
    shard.renew(None, true).unwrap();
    assert_eq!(world.sql(OPEN_TRANSACTIONS), "1");
    shard.retry(outs("k", &["once"])).unwrap();
    assert_eq!(shard.ask(look("k", &[], 9, false)), "once");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stalled_transaction_ends_with_its_lease() {
    let world = World::new();
    let (mut a, [mut b]) = (stalled(&world, LONG), world.shards(["b"]));
    assert_eq!(world.sql("SELECT name FROM leases FOR UPDATE SKIP LOCKED"), "b");
    world.expire("a");
    wait_until("the revocation", || b.renew(None, true).is_ok() && world.sql("SELECT name FROM leases") == "b");
    assert_eq!(b.batch(Writes::default(), &[hold(&["x"], &[]), look("k", &[], 9, false)]), ["", ""]);
    a.assert_revoked();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stalled_transaction_gives_up_its_locks_even_if_nobody_revokes_its_lease() {
    let world = World::new();
    let (_a, mut b) = (stalled(&world, SHORT), world.open(Role::Shard("b"), Duration::from_secs(20)).unwrap());
    assert_eq!(b.batch(Writes::default(), &[hold(&["x"], &[]), look("k", &[], 9, false)]), ["", ""]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_call_hangs_on_a_silent_network() {
    let world = World::new();
    let (relay, far) = Relay::to(&world);
    let mut shard = far.open(Role::Shard("a"), SHORT).unwrap();
    shard.write(outs("k", &["before"]));
    shard.renew(None, false).unwrap();
    relay.is_silent.store(true, SeqCst);
    let mut lease = shard.storage.lease.take().unwrap();
    std::thread::scope(|threads| {
        threads.spawn(|| assert!(is_unavailable(shard.try_batch(outs("k", &["after"]), &[]))));
        // The second has to connect.
        assert!((0..2).all(|_| is_unavailable(lease.keeper.renew(None, false))));
        lease.keeper.resign();
    });
    relay.is_silent.store(false, SeqCst);
    lease.keeper.renew(None, false).unwrap();
    shard.retry(outs("k", &["after"])).unwrap();
    assert_eq!(shard.ask(look("k", &[], 9, false)), "before after");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_crash_of_the_server_costs_no_commit_and_no_lease_even_with_a_standby() {
    let world = World::with_own_server();
    world.sql("ALTER DATABASE mapbound SET synchronous_commit = off");
    let [mut holder] = world.shards(["a"]);
    // Not scoped: if this test fails, it waits for an hour.
    let standing_by = World { services: world.services.clone(), url: world.url.clone() };
    let standby = std::thread::spawn(move || standing_by.shards(["a"]));
    let looks =
        "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'mapbound' AND query LIKE '%FROM leases%'";
    wait_until("the standby to look", || world.sql(looks) == "1");
    world.expire("a");
    holder.batch(outs("k", &["kept"]), &[hold(&["x"], &[])]);
    world.services.crash(Service::Postgres);
    assert!(is_unavailable(holder.renew(None, false)));
    world.services.start_again(Service::Postgres);
    wait_until("the standby to look again", || world.sql(looks) == "1");
    holder.renew(None, true).unwrap();
    // Its connection has broken unnoticed, which costs no batch.
    assert_eq!(holder.batch(Writes::default(), &[look("k", &[], 1, false), locate("x")]), ["kept", "x@a"]);
    assert!(!standby.is_finished());
    holder.lease().keeper.resign();
    standby.join().unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_opens_on_a_thread_of_the_games_own_runtime() {
    let (world, runtime) = (World::new(), tokio::runtime::Builder::new_current_thread().build().unwrap());
    assert_eq!(runtime.block_on(async { world.shards(["a"])[0].ask(register("ann")) }), "1=ANN");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_hold_every_name_is_refused() {
    let mut world = World::new();
    let name = world.sql("SELECT current_database()");
    world.sql(&format!("CREATE DATABASE {name}_latin ENCODING LATIN1 TEMPLATE template0"));
    world.url.push_str("_latin");
    assert!(format!("{:#}", world.open(Role::Alone, LONG).err().unwrap()).contains("its encoding is LATIN1"));
}
