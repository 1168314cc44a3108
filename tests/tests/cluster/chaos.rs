//! Three shards play `travel` and `trade` while each part of the cluster fails in turn.

use crate::support::*;
use crate::world::World;
use mapbound_tests::Service;
use serde_json::Value;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

const NAMES: [&str; 3] = ["a", "b", "c"];
const SECS: u64 = 30;

/// No fault starts this late in a run, so that the bots see all of it.
const QUIET_AFTER: Duration = Duration::from_secs(SECS - 8);

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Pause,
    Restart(Service),
}

const FAULTS: [Fault; 4] =
    [Fault::Kill, Fault::Pause, Fault::Restart(Service::Postgres), Fault::Restart(Service::Nats)];

struct Cluster {
    shards: Vec<Process>,
    ports: [KeptPort; 3],
    world: World,
}

impl Cluster {
    fn serve(&self, index: usize) -> Process {
        let flags = format!("--listen {} --admin 127.0.0.1:0 --set store.lease=4s", self.ports[index].address());
        self.world.demo(NAMES[index], 2 * index as u32, &flags)
    }

    fn bots(&self, scenario: &str) -> Process {
        let connect = self.ports.each_ref().map(|port| port.address().to_string()).join(",");
        let usual = format!("--json --outages --connect {connect} --maps 6 --players 18 --secs {SECS}");
        Process::spawn(&mut command(DEMO, &format!("bot {scenario} {usual}")))
    }

    /// One of a shard's metrics, if it is answering.
    fn metric(&self, shard: usize, name: &str) -> Option<f64> {
        let stdout = self.shards[shard].stdout();
        let address = stdout.lines().rev().find_map(|line| line.strip_prefix("listening on http://"))?;
        let (mut stream, mut page) = (TcpStream::connect(address).ok()?, String::new());
        write!(stream, "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").ok()?;
        stream.read_to_string(&mut page).ok()?;
        page.lines().find_map(|line| line.strip_prefix(&format!("mapbound_cluster_{name} "))?.parse().ok())
    }

    /// Waits until every shard has a lease and NATS, and has had travellers since, unless the bots have finished.
    fn await_health(&self, start: Instant) {
        for shard in 0..NAMES.len() {
            for name in ["lease_left_seconds", "nats_connected"] {
                wait_for(name, || self.metric(shard, name).filter(|&value| value > 0.0));
            }
            let arrivals = || self.metric(shard, "arrivals_total");
            let before = wait_for("its metrics", arrivals);
            wait_for("travellers", || {
                arrivals().filter(|&now| now >= before + 5.0 || start.elapsed().as_secs() > SECS)
            });
        }
    }

    fn inflict(&mut self, fault: Fault, victim: usize) {
        let witness = (victim + 1) % NAMES.len();
        match fault {
            Fault::Kill => {
                drop(self.shards.remove(victim));
                // It stands by until its own old lease has run out.
                self.shards.insert(victim, self.serve(victim));
            }
            Fault::Pause => {
                let starts = self.shards[victim].addresses().len();
                self.shards[victim].signal("STOP");
                let is_up = format!("shard_up{{shard=\"{}\"}}", NAMES[victim]);
                wait_for("the lease to run out", || self.metric(witness, &is_up).filter(|&up| up == 0.0));
                // Time for the lease to be revoked, and for its characters to be played elsewhere.
                let before = wait_for("its metrics", || self.metric(witness, "arrivals_total"));
                wait_for("more play", || self.metric(witness, "arrivals_total").filter(|&now| now >= before + 10.0));
                self.shards[victim].signal("CONT");
                wait_for("it to start again", || (self.shards[victim].addresses().len() > starts).then_some(()));
            }
            Fault::Restart(service) => {
                self.world.0.crash(service);
                self.world.0.start_again(service);
            }
        }
    }
}

/// Waits for bots to pass their checks, and gives their counters.
fn counters(mut bots: Process) -> Value {
    let status = bots.wait_within(3 * PATIENCE + Duration::from_secs(SECS));
    assert_eq!(status, 0, "{}", bots.stdout());
    serde_json::from_str::<Value>(&bots.stdout()).unwrap()["counters"].take()
}

/// The bots check that gold is conserved, that acknowledged gifts survive, and that a session gets no answer once a later
/// one of its character has begun. `FAULTS` sets how many faults there are at least.
#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn no_character_is_played_twice_no_gold_is_made_or_lost_and_all_recover_without_help() {
    let wanted = std::env::var("FAULTS").map_or(FAULTS.len(), |count| count.parse().expect("FAULTS is a number"));
    let mut cluster = Cluster { shards: Vec::new(), ports: Default::default(), world: World::new() };
    cluster.shards = (0..NAMES.len()).map(|index| cluster.serve(index)).collect();
    cluster.shards.iter().for_each(|shard| _ = shard.address());
    let mut faults = 0;
    while faults < wanted {
        let (start, all) = (Instant::now(), ["travel --rate 5", "trade --rate 20"].map(|it| cluster.bots(it)));
        cluster.await_health(start);
        while start.elapsed() < QUIET_AFTER {
            cluster.inflict(FAULTS[faults % FAULTS.len()], faults % NAMES.len());
            cluster.await_health(start);
            faults += 1;
        }
        let [travel, trade] = all.map(counters);
        println!("after {faults} faults: {travel} {trade}");
        for count in [&travel["shard_moves"], &trade["shard_moves"], &trade["mailed"], &trade["traded"]] {
            assert!(count.as_u64() > Some(0));
        }
    }
    cluster.shards.iter_mut().for_each(Process::stop);
}
