//! A store that fails or stalls.

use crate::support::*;
use std::assert_matches;

#[test]
fn logins_are_refused_with_a_reason_while_the_store_fails_and_work_as_soon_as_it_does() {
    for has_unsaved in [false, true] {
        let mut sim = start("");
        let [a] = sim.crowd();
        sim.disk().set_fault(Some(DiskFault::Refuses));
        sim.act(a, has_unsaved.then(|| commit(1)));
        for name in ["p1", "guest"] {
            let client = sim.knock(name, 0);
            assert_eq!(sim.recv::<Reply>(client), told(Reason::StoreDown));
        }
        sim.disk().set_fault(None);
        sim.run_for(SECOND);
        sim.slow_store(MOMENT);
        let first = sim.knock("p1", 0);
        sim.run_for(MOMENT / 2);
        sim.join("p2", 0);
        assert_matches!(sim.recv(first), Reply::Bag { .. });
    }
}

#[test]
fn play_goes_on_for_a_minute_then_pauses_and_resumes_with_no_input_lost() {
    for fault in [Some(DiskFault::Refuses), Some(DiskFault::LosesAnswers), None] {
        let mut sim = start("");
        let (a, b) = (sim.join("p0", 0), sim.join("p1", 1));
        sim.disk().set_fault(fault);
        sim.slow_store(if fault.is_some() { Duration::ZERO } else { 200 * SECOND });
        sim.act(a, [post("mail"), commit(1)]);
        sim.run_for(59 * SECOND);
        sim.act(b, [Act::Show]);
        assert_matches!(sim.heard(b)[..], [Reply::Bag { .. }]);
        sim.run_for(SECOND);
        assert_eq!([sim.heard(a), sim.heard(b)], [[told(Reason::StoreDown)], [told(Reason::StoreDown)]]);
        sim.act(b, (0..2000).map(Act::Note).chain([Act::Show]));
        sim.run_for(130 * SECOND);
        assert!(sim.stats().store.paused && !sim.has_message(b));

        sim.disk().set_fault(None);
        sim.slow_store(Duration::ZERO);
        assert_eq!(sim.recv::<Reply>(a), Reply::Durable(1));
        assert_eq!(sim.recv::<Reply>(b), Reply::Bag { items: vec![10, 11, 12], notes: (0..2000).collect() });
        assert_eq!((sim.posted("mail"), sim.stats().store.paused), (vec![2], false));
    }
}

#[test]
fn many_saves_of_one_character_wait_as_one() {
    let mut sim = start("");
    let [a] = sim.crowd();
    sim.disk().set_fault(Some(DiskFault::Refuses));
    sim.act(a, [Act::Mint(1000)]);
    let mut unsaved_after = |moves| {
        (0..moves).for_each(|_| sim.act(a, [Act::Drop, Act::Pick, travel(0)]));
        sim.stats().store.unsaved_bytes
    };
    assert_eq!(unsaved_after(2), unsaved_after(50));
}

#[test]
fn play_pauses_at_the_memory_bound_and_nothing_is_dropped() {
    let mut sim = start("store.unsaved_bytes_max = 20_000");
    let [a] = sim.crowd();
    sim.disk().set_fault(Some(DiskFault::Refuses));
    sim.act(a, [Act::Mint(497)]);
    (0..50).for_each(|_| sim.act(a, vec![post("mail"); 10]));
    let store = sim.stats().store;
    assert!(store.paused && store.unsaved_bytes < 25_000, "{store:?}");
    assert_eq!(sim.heard(a), [told(Reason::StoreDown)]);
    sim.disk().set_fault(None);
    sim.run_for(10 * SECOND);
    assert_eq!((sim.posted("mail").len(), sim.stored("p0")), (500, vec![]));
}

#[test]
fn a_shard_whose_store_another_has_claimed_stops_and_writes_nothing() {
    let mut stale = start("");
    let [a] = stale.crowd();
    let heir = start_on(&stale.disk(), "");
    stale.act(a, [post("mail"), commit(1)]);
    assert_eq!(stale.heard(a), [told(Reason::Shutdown)]);
    assert!(stale.stop().unwrap_err().to_string().contains("claimed by another process"));
    assert_eq!((heir.stored("p0"), heir.posted("")), (vec![0, 1, 2], vec![]));
}

#[test]
fn no_timer_fires_in_a_pause_and_a_player_hears_of_both_its_ends() {
    use mapbound::prelude::*;
    struct Sentry;
    impl Player for Sentry {
        type Message<'a> = Rest<'a>;

        fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
            cx.out(Key::durable("log"), 1);
            cx.after(70 * SECOND, ());
            Ok(())
        }

        fn on_pause(&mut self, cx: &mut PlayerContext<Self>, paused: bool) -> Result {
            cx.reply(if paused { "paused" } else { "resumed" });
            Ok(())
        }
    }
    impl PlayerEvent<()> for Sentry {
        fn on_event(&mut self, cx: &mut PlayerContext<Self>, (): ()) -> Result {
            cx.reply("timer");
            Ok(())
        }
    }
    struct Post;
    impl Scene for Post {
        type Player = Sentry;
    }

    let mut sim = Sim::new(Game::new(|_| Ok(Step::enter(0, Sentry))).with_store().map(0, || Post), 1);
    sim.slow_store(100 * SECOND);
    let client = sim.knock("p0", 0);
    sim.run_for(101 * SECOND);
    assert_eq!([(); 3].map(|()| sim.recv::<String>(client)), ["paused", "resumed", "timer"]);
}
