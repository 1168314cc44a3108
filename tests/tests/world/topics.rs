//! Channels that follow their subscribers between maps.

use crate::support::*;
use mapbound::protocol::Writer;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn subscriber(world: &mut World, name: &str, map: u32) -> Client {
    let client = world.join(name, map);
    world.send(client, "join news");
    world.ask(client, "ready");
    client
}

struct Counted(Arc<AtomicUsize>);

impl Encode for Counted {
    fn encode(&self, out: &mut Writer) {
        self.0.fetch_add(1, Relaxed);
        "extra".encode(out);
    }
}

#[test]
fn a_publication_is_encoded_once_and_reaches_each_subscriber_once_and_nobody_else() {
    let (mut world, encodings) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let subscribers =
        [("ann", 0), ("bob", 1), ("cat", 1), ("dan", 20)].map(|(name, map)| subscriber(&mut world, name, map));
    let (other, message) = (world.join("eve", 1), Counted(encodings.clone()));
    world.send(subscribers[0], "join news");
    world.send(other, "join sport");
    world.run_for(SECOND);
    world.direct(0, |_, cx| {
        cx.publish("news", message);
        cx.publish("weather", "unheard");
    });
    assert_eq!(subscribers.map(|client| world.drain(client).join(" ")), ["extra"; 4]);
    assert_eq!((world.drain(other).len(), encodings.load(Relaxed)), (0, 1));
}

#[test]
fn a_publications_audience_is_whoever_was_subscribed_at_that_point() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.send_all(ann, &["publish news a", "join news", "publish news b", "quit news", "publish news c"]);
    assert_eq!(world.drain(ann), ["b"]);
}

#[test]
fn a_topic_follows_a_traveller_who_is_owed_what_its_stalled_map_had_not_passed_on() {
    let mut world = World::new();
    let (ann, bob) = (subscriber(&mut world, "ann", 1), subscriber(&mut world, "bob", 1));
    world.freeze(2, 500 * MS);
    world.act(ann, |_, cx| cx.travel(2));
    world.stall(1, SECOND);
    let numbers: Vec<_> = (0..20).map(|number| number.to_string()).collect();
    (0..20).for_each(|number| world.direct(0, move |_, cx| cx.publish("news", number.to_string())));
    let mut heard = world.drain(ann);
    heard.remove(heard.iter().position(|line| line == "in 2").unwrap());
    assert_eq!((heard, world.drain(bob)), (numbers.clone(), numbers));
}

#[test]
fn a_subscription_ends_with_its_session() {
    let mut world = World::new();
    let ann = subscriber(&mut world, "ann", 0);
    let gone = world.script.id("ann");
    world.disconnect(ann);
    world.await_line("leave ended");
    let ann = world.join("ann", 0);
    world.direct(0, move |_, cx| {
        cx.subscribe(gone, "news");
        cx.publish("news", "stale");
    });
    assert_eq!(world.drain(ann), NOTHING);
}

#[test]
fn a_player_who_is_put_in_too_many_topics_is_closed() {
    let mut world = World::with("limits.topics_per_player_max = 2");
    let ann = world.join("ann", 0);
    world.send_all(ann, &["join a", "join b", "join b", "quit a", "join c", "publish c within"]);
    world.expect(ann, &["within"]);
    assert_eq!(world.ask(ann, "join d"), "bye out_of_memory");
    world.await_line("leave ended out_of_memory");
}

#[test]
fn a_topic_that_overfills_a_stalled_maps_mailbox_ends_only_its_subscribers_there() {
    let mut world = World::with("limits.mailbox_bytes_max = 10_000");
    let (ann, bob, cat) = (subscriber(&mut world, "ann", 0), subscriber(&mut world, "bob", 1), world.join("cat", 1));
    world.freeze(1, 3 * SECOND);
    (0..10).for_each(|_| world.direct(0, |_, cx| cx.publish("news", "x".repeat(2000))));
    assert_eq!((world.drain(ann).len(), world.drain(bob).join("")), (10, "bye out_of_memory".into()));
    assert_eq!(world.ask(cat, "fine"), "fine");
}
