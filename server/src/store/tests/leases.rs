//! Who gets a lease, and what ends with it.

use super::*;
use crate::store::postgres::Role;

fn listed(renewal: Renewal) -> Vec<String> {
    renewal.shards.iter().map(|it| format!("{} {:?} {}", it.name, it.lease, it.report)).collect()
}

/// Renews `holder`'s lease until `open` returns.
fn beside<T: Send>(holder: &mut User, open: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| {
        let opening = threads.spawn(open);
        wait_until("the store to open", || holder.renew(None, false).is_ok() && opening.is_finished());
        opening.join().unwrap()
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn shards_that_start_at_once_set_up_one_world_and_a_newer_one_is_refused() {
    let world = &World::new();
    let leases = std::thread::scope(|threads| {
        let open = |name| threads.spawn(move || world.shards([name]).map(|mut it| (it.lease().world, it.lease().id)));
        BTreeSet::from(["a", "b", "c", "d"].map(open).map(|it| it.join().unwrap()[0]))
    });
    let number = leases.first().unwrap().0;
    assert_eq!(leases, (1..=4).map(|id| (number, id)).collect());
    assert_ne!(World::new().shards(["a"])[0].lease().world, number);
    world.sql("UPDATE world SET format = format + 1");
    assert!(format!("{:#}", world.open(Role::Shard("e"), LONG).err().unwrap()).contains("a newer mapbound"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_expired_lease_works_until_it_is_revoked_and_then_all_that_it_had_is_free() {
    let world = World::new();
    let [mut a, mut b] = world.shards(["a", "b"]);
    a.renew(Some("busy\0"), true).unwrap();
    world.expire("a");
    assert_eq!(listed(b.renew(None, false).unwrap()), ["a None busy\0", "b Some(2) "]);
    assert_eq!(a.batch(outs("k", &["mail"]), &[hold(&["x", "y"], &[]), look("k", &[], 1, false)]), ["", "mail"]);
    assert_eq!(listed(a.renew(None, true).unwrap()), ["a Some(1) busy\0", "b Some(2) "]);
    assert_eq!(b.ask(hold(&["x"], &["x"])), "x@a");

    world.expire("a");
    assert_eq!(listed(b.renew(None, true).unwrap()), ["a None busy\0", "b Some(2) "]);
    a.assert_revoked();
    assert_eq!(b.ask(look("late", &[], 1, false)), "");
    assert_eq!(
        b.batch(Writes::default(), &[locate("y"), hold(&["x"], &[]), look("k", &[], 1, false)]),
        ["", "", "mail"]
    );
    assert_eq!(world.sql("SELECT count(*) FROM holds"), "1");
    assert_eq!(listed(world.shards(["a"])[0].renew(None, true).unwrap()), ["a Some(3) ", "b Some(2) "]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shard_that_has_been_down_for_a_day_is_forgotten() {
    let world = World::new();
    let [mut a, mut b] = world.shards(["a", "b"]);
    a.lease().keeper.resign();
    a.assert_revoked();
    world.sql("UPDATE shards SET seen = seen - interval '1 day'");
    assert_eq!(listed(b.renew(None, true).unwrap()), ["b Some(2) "]);
    assert_eq!(world.sql("SELECT name FROM shards"), "b");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_waits_while_the_lease_lasts_and_then_takes_over() {
    let world = World::new();
    let mut holder = world.open(Role::Shard("a"), SHORT).unwrap();
    let ends = world.sql("UPDATE leases SET expires = now() + interval '1.5 s' RETURNING expires");
    let mut standby = world.open(Role::Shard("a"), LONG).unwrap();
    assert_eq!(world.sql(&format!("SELECT seen > '{ends}' FROM shards")), "t");
    holder.assert_revoked();
    std::thread::scope(|threads| {
        let next = threads.spawn(|| world.shards(["a"]));
        standby.lease().keeper.resign();
        assert_eq!(next.join().unwrap()[0].lease().id, 3);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shard_that_is_alone_excludes_all_others_until_its_lease_expires() {
    let world = World::new();
    let refusal = |holder: &mut User, role| format!("{:#}", beside(holder, || world.open(role, LONG)).err().unwrap());
    let mut alone = world.open(Role::Alone, LONG).unwrap();
    for role in [Role::Alone, Role::Shard("a"), Role::Operator] {
        assert!(refusal(&mut alone, role).contains("a shard that is in no cluster has it open"));
    }
    world.sql("UPDATE leases SET term_ms = 1000, expires = now()");
    let [mut a] = world.shards(["a"]);
    alone.assert_revoked();
    assert_eq!(listed(a.renew(None, false).unwrap()), ["a Some(2) "]);
    assert!(refusal(&mut a, Role::Alone).contains("the shard \"a\" of a cluster has it open"));
    world.sql("UPDATE leases SET term_ms = 1000, expires = now()");
    world.open(Role::Alone, LONG).unwrap();
    a.assert_revoked();
}
