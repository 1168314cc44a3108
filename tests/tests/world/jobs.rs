//! Blocking work: where its result goes, its bounds, and its fate at shutdown.

use crate::support::*;
use mapbound::JobError;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

fn outcome(result: Result<usize>) -> Note {
    match result {
        Ok(_) => note("done"),
        Err(error) => note(error.downcast_ref::<JobError>().map_or(error.to_string(), |why| format!("{why:?}"))),
    }
}

/// Makes jobs that count themselves.
#[derive(Clone, Default)]
struct Tally(Arc<AtomicUsize>);

impl Tally {
    fn work(&self) -> impl FnOnce() -> Result<usize> + Send + 'static {
        let runs = self.0.clone();
        move || Ok(runs.fetch_add(1, Relaxed))
    }

    fn runs(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Has a player start `count` jobs in one hook.
    fn start(&self, world: &mut World, client: Client, count: usize) {
        let tally = self.clone();
        world.act(client, move |_, cx| (0..count).for_each(|_| _ = cx.job(tally.work(), outcome)));
    }

    /// Has a player start `count` jobs in its next leave hook.
    fn start_on_leaving(&self, world: &mut World, client: Client, count: usize) {
        let tally = self.clone();
        world.act(client, move |me, _| {
            me.parting = Some(Box::new(move |_, cx, _| (0..count).for_each(|_| _ = cx.job(tally.work(), outcome))));
        });
    }
}

#[test]
fn a_result_comes_back_on_the_map_that_its_owner_has_moved_to() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.direct(2, |_, cx| cx.job(|| Ok(0), outcome));
    world.stall_next_job(SECOND);
    world.cue(ann, |_, cx| {
        let ticket = cx.job(|| Ok(6 * 7), |answer| note(answer.unwrap()));
        cx.hold_input_until(ticket);
        cx.travel(1);
    });
    world.send(ann, "behind");
    world.expect(ann, &["in 1", "42", "behind"]);
    assert_eq!((world.script.count("ann@1 note 42"), world.script.count("scene@2 note done")), (1, 1));
}

#[test]
fn a_failed_job_gives_its_owner_the_cause_and_harms_nothing() {
    let (mut world, tally) = (World::with("jobs.threads = 1"), Tally::default());
    let (ann, work) = (world.join("ann", 0), tally.work());
    world.allow_panics();
    world.fail_next_job();
    world.cue(ann, |_, cx| {
        cx.job(work, outcome);
        cx.job(|| anyhow::bail!("no such row"), outcome);
        cx.job(|| crash(), outcome);
        cx.job(|| Ok(0), outcome);
    });
    assert_eq!(world.drain(ann), ["Injected", "no such row", r#"Panicked("as scripted")"#, "done"]);
    assert_eq!((tally.runs(), world.stats().failed_jobs, world.stats().hook_panics), (0, 3, 0));
}

#[test]
fn jobs_beyond_either_bound_are_refused_without_running_and_room_comes_back() {
    for bound in ["jobs.per_player_max = 3", "jobs.queue_max = 3"] {
        let (mut world, tally) = (World::with(bound), Tally::default());
        let ann = world.join("ann", 0);
        for round in 1..=2 {
            tally.start(&mut world, ann, 5);
            assert_eq!(world.drain(ann), ["Busy", "Busy", "done", "done", "done"], "{bound}");
            assert_eq!((tally.runs(), world.stats().jobs), (3 * round, 0));
        }
    }
}

#[test]
fn one_players_jobs_do_not_count_against_another() {
    let (mut world, tally) = (World::with("jobs.per_player_max = 1"), Tally::default());
    let clients = ["ann", "bob"].map(|name| world.join(name, 0));
    for (client, work) in clients.map(|client| (client, tally.work())) {
        world.cue(client, |_, cx| _ = cx.job(work, outcome));
    }
    assert_eq!(clients.map(|client| world.drain(client).join("")), ["done"; 2]);
}

#[test]
fn a_last_leave_hooks_jobs_run_whatever_the_bounds() {
    let (mut world, tally) = (World::with("jobs.per_player_max = 1\njobs.queue_max = 1"), Tally::default());
    let ann = world.join("ann", 0);
    tally.start_on_leaving(&mut world, ann, 20);
    world.disconnect(ann);
    world.run_for(SECOND);
    assert_eq!((tally.runs(), world.script.count("note")), (20, 0));
}

#[test]
fn a_name_stays_claimed_until_its_last_save_has_run() {
    let (mut world, tally) = (World::new(), Tally::default());
    let (ann, work) = (world.join("ann", 0), tally.work());
    world.act(ann, |me, _| me.parting = Some(Box::new(|_, cx, _| cx.spawn(|| work().map(drop)))));
    world.stall_next_job(5 * SECOND);
    world.disconnect(ann);
    world.join("ann", 1);
    assert_eq!(tally.runs(), 1);
}

#[test]
fn a_cancelled_job_still_runs_and_its_failure_is_logged() {
    let (mut world, log) = (World::new(), Log::watch("the disk is full of bees"));
    let ann = world.join("ann", 0);
    assert!(world.act(ann, |_, cx| {
        let ticket = cx.job(|| anyhow::bail!("the disk is full of bees"), outcome);
        cx.cancel(ticket)
    }));
    assert_eq!(world.drain(ann), NOTHING);
    assert!(log.has(&["ERROR", "a job failed"]));
}

#[test]
fn a_save_that_fails_at_shutdown_is_logged_and_fails_the_stop() {
    let (mut world, log) = (World::new(), Log::watch("the disk is full of ants"));
    let ann = world.join("ann", 0);
    world.act(ann, |me, _| {
        me.parting = Some(Box::new(|_, cx, _| _ = cx.job(|| anyhow::bail!("the disk is full of ants"), outcome)));
    });
    world.disconnect(ann);
    assert!(world.stop().unwrap_err().to_string().contains("1 job(s) failed"));
    assert!(log.has(&["ERROR", "a job failed"]));
}

#[test]
fn a_stopping_shard_waits_for_jobs_and_names_them_if_it_cannot() {
    for (timeout, finishes) in [("1h", true), ("1s", false)] {
        let mut world = World::with(&format!("jobs.threads = 1\nshard.shutdown_timeout = '{timeout}'"));
        let (ann, tally) = (world.join("ann", 0), Tally::default());
        tally.start_on_leaving(&mut world, ann, 100);
        tally.start(&mut world, ann, 100);
        world.set_jitter(200 * MS);
        let error = world.stop().err().map(|error| error.to_string());
        let unfinished = format!("{} job(s)", 200 - tally.runs());
        assert_eq!(
            (tally.runs() == 200, error.as_ref().is_none_or(|text| text.contains(&unfinished))),
            (finishes, true)
        );
        assert_eq!(error.is_none(), finishes);
    }
}

#[test]
fn blocked_jobs_hold_up_no_tick_and_no_more_run_at_once_than_there_are_threads() {
    let (script, tally, gate) = (Script::default(), Tally::default(), Arc::new(Mutex::new(())));
    let shard = serve(usual_maps(&script), "jobs.threads = 2\nmaps.default.tick = '5ms'");
    let (mut ann, closed) = (dial(&shard, "ann", 0), gate.lock().unwrap());
    for _ in 0..5 {
        let (start, gate) = (tally.work(), gate.clone());
        let work = move || start().inspect(|_| drop(gate.lock()));
        ann.send(script.cue(|_, cx| _ = cx.job(work, outcome))).unwrap();
    }
    wait_until("two jobs to start", || tally.runs() == 2);
    ann.send("go 1").unwrap();
    assert_eq!(ann.recv::<String>().unwrap(), "in 1");
    assert_eq!((tally.runs(), shard.stats().jobs), (2, 5));
    let stopping = std::thread::spawn(|| shard.stop());
    assert_eq!(ann.recv::<String>().unwrap(), "bye shutdown");
    drop(closed);
    stopping.join().unwrap().unwrap();
    assert_eq!(tally.runs(), 5);
}
