//! Messages and tuples that cross.

use crate::nomad::{Gate, Visitor};
use crate::support::wait_for;
use crate::world::{World, await_cluster};
use mapbound::{Ban, Banned, Name};

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn messages_reach_a_player_on_another_shard_in_order_and_events_say_that_they_cannot() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (mut ann, mut bob) = (Visitor::enter(&a, "guest ann 1"), Visitor::enter(&b, "guest bob 2"));
    let list = |before: &str| (0..200).map(|number| format!("{before}{number}")).collect::<Vec<_>>().join(", ");
    ann.say(&list("send BOB "));
    bob.expect(&list(""));
    for (order, answer) in [
        ("send nobody hello", "Offline"),
        ("tell bob", "OtherShard"),
        ("tell ann", "told"),
        ("where bob", r#"Some("b")"#),
        ("where ann", r#"Some("a")"#),
        ("where nobody", "None"),
    ] {
        ann.say(order).expect(answer);
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_topic_costs_one_message_however_many_hear_it_and_its_name_is_only_text() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let join = |number: usize| {
        let mut visitor = Visitor::enter([&a, &b][number % 2], &format!("guest p{number} 0"));
        visitor.say("join *.>\r\n, echo joined").expect("joined");
        visitor
    };
    let mut all: Vec<_> = (0..20).map(join).collect();
    let before = await_cluster(&a, "its figures", |_| true).sent;
    all[0].say("publish *.> unheard, publish *.>\r\n one, publish *.>\r\n two");
    all.iter_mut().for_each(|visitor| _ = visitor.expect("one, two"));
    assert_eq!(await_cluster(&a, "its figures", |_| true).sent - before, 3);
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_durable_tuple_is_taken_once_by_whichever_shard_asks() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let mut all = [Visitor::enter(&a, "guest ann 1"), Visitor::enter(&b, "guest bob 2")];
    all[1].say("next bell, take bell, poll bell").expect("TimedOut");
    all[0].say("out bell ding").expect("stored");
    all[1].expect("ding, ding");

    for number in 0..40 {
        all[number % 2].say(&format!("out pile {number}")).expect("stored");
    }
    all.iter_mut().for_each(|visitor| _ = visitor.say("read pile"));
    all.iter_mut().for_each(|visitor| _ = visitor.expect("0"));
    all.iter_mut().for_each(|visitor| _ = visitor.say(&["poll pile"; 30].join(", ")));
    let answers = all.iter_mut().flat_map(|visitor| (0..30).map(|_| visitor.hear()).collect::<Vec<_>>());
    let mut taken: Vec<u32> = answers.filter(|it| it != "TimedOut").map(|it| it.parse().unwrap()).collect();
    taken.sort_unstable();
    assert_eq!(taken, (0..40).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_tuple_stays_on_loan_to_a_slow_map_whoever_else_looks() {
    let (world, gate) = (World::new(), Gate::new());
    let (a, b) = world.pair(&[]);
    let (mut ann, mut bob) = (Visitor::enter(&a, "guest ann 1"), Visitor::enter(&b, "guest bob 2"));
    let mut cat = Visitor::enter(&a, "guest cat 0");
    ann.say("take box, poll box").expect("TimedOut").say(&format!("wait {}", gate.address()));
    let hook = wait_for("the hook", || gate.poll());
    cat.say("out box gift").expect("stored").say("read box").expect("TimedOut");
    bob.say("poll box").expect("TimedOut");
    drop(hook);
    ann.expect("gift");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_tuple_that_a_traveller_was_taking_is_never_lost_or_left_behind() {
    let world = World::new();
    let (a, _b) = world.pair(&[]);
    let mut ann = Visitor::enter(&a, "member ann 1");
    for (map, shard) in [(2, "b"), (1, "a")].repeat(10) {
        ann.say("out box gift").expect("stored");
        let was_taken = ann.say(&format!("take box, go {map}")).hears("gift");
        ann.follow(shard).expect(&format!("in {map}"));
        ann.say("poll box").expect(if was_taken { "TimedOut" } else { "gift" });
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_ban_reaches_every_shard() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let mut bob = Visitor::enter(&b, "member bob 2");
    let on = Banned::Name(Name::new("bob").unwrap());
    a.0.operator().ban(Ban { on, until: None, note: String::new() }).unwrap();
    bob.expect("banned");
}
