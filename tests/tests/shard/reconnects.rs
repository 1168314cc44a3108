//! Bots that leave the demo and come back, on each transport.

use crate::support::*;
use mapbound::client::bot::{Context, Plan, Report, Scenario, SetupError, Swarm, clap};
use mapbound::client::{Address, Error, Scheme};
use mapbound::protocol::Rest;
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;
use std::thread;
use std::time::Duration;

const PLAYERS: usize = 6;
const DELAY: Duration = Duration::from_millis(20);

/// Each bot logs in `visits` times, under a new name each time.
#[derive(clap::Args)]
struct Return {
    visits: u32,
    /// Whether it ends its visits itself, with a last word. If not, it waits for the server to.
    #[arg(long)]
    leaves: bool,
    map: i32,
}

#[derive(Default)]
struct Bot {
    connections: u32,
    visits: u32,
}

impl Scenario for Return {
    const ABOUT: &'static str = "Comes and goes";
    type Flags = Self;
    type Bot = Bot;
    type Message<'a> = Reply<'a>;

    fn new(flags: Self, _: &Plan) -> Result<Self, SetupError> {
        Ok(flags)
    }

    fn on_connect(&mut self, bot: &mut Bot, cx: &mut Context<'_>) {
        bot.connections += 1;
        let name = format!("bot{}-{}", cx.index(), bot.connections).into();
        cx.send(Request::Login { map: self.map, name, password: None });
    }

    fn on_message(&mut self, bot: &mut Bot, message: Reply<'_>, cx: &mut Context<'_>) {
        if let Reply::Welcome { .. } = message {
            bot.visits += 1;
            cx.logged_in();
            cx.send(Request::Say(Rest(b"hello")));
            if self.leaves && bot.visits < self.visits {
                cx.reconnect(DELAY);
            }
        }
    }

    fn on_disconnect(&mut self, _: &mut Bot, _: &Error, cx: &mut Context<'_>) {
        cx.count("disconnects", 1);
        cx.reconnect(DELAY);
    }

    fn is_drained(&self, bots: &[Bot]) -> bool {
        bots.iter().all(|bot| bot.visits == self.visits)
    }
}

fn plan(address: Address) -> Plan {
    let mut plan = Plan::new(address, PLAYERS);
    (plan.timeout, plan.logins_at_once) = (PATIENCE, 4);
    plan
}

fn run(plan: Plan, scenario: Return) -> Report {
    Swarm::<Return>::new(plan, scenario).unwrap().run(Duration::ZERO).unwrap()
}

/// What it has printed: TCP first, then ENet.
fn addresses(shard: &Process) -> [Address; 2] {
    wait_for("both addresses", || {
        let printed = shard.stdout();
        let addresses = printed.lines().filter_map(|line| line.strip_prefix("listening on ")?.parse().ok());
        addresses.collect::<Vec<_>>().try_into().ok()
    })
}

fn hear_hellos(listener: &mut Peer, count: usize) {
    (0..count).for_each(|_| assert_matches!(listener.hear(), Heard::Said(..)));
}

#[test]
fn a_bot_that_reconnects_has_its_last_words_delivered() {
    let shard = serve(DEMO, "--enet 127.0.0.1:0");
    let mut listener = shard.join(0, "listener");
    for address in addresses(&shard) {
        let mut plan = plan(address);
        plan.options.impairment.loss_percent = if plan.address.scheme() == Scheme::Enet { 10.0 } else { 0.0 };
        let report = run(plan, Return { visits: 3, leaves: true, map: 0 });
        assert!(report.passed && report.logins == PLAYERS, "{report}");
        assert_eq!(report.counters, [("reconnects", 2 * PLAYERS as u64)].into());
        hear_hellos(&mut listener, 3 * PLAYERS);
    }
}

#[test]
fn bots_outlive_a_shard_that_is_killed_and_restarted() {
    for transport in [0, 1] {
        let shard = serve(DEMO, "--enet 127.0.0.1:0");
        let (mut listener, addresses) = (shard.join(0, "listener"), addresses(&shard));
        let mut plan = plan(addresses[transport].clone());
        // A new shard ignores the old one's ENet connections, so a bot may learn of it only from the silence.
        plan.options.silence_max = Duration::from_secs(3);
        let bots = thread::spawn(move || run(plan, Return { visits: 2, leaves: false, map: 0 }));
        hear_hellos(&mut listener, PLAYERS);
        drop(shard);
        let [tcp, enet] = addresses.map(|address| address.socket());
        let _shard = Process::spawn(&mut command(DEMO, &format!("serve --listen {tcp} --enet {enet}")));
        let report = bots.join().unwrap();
        assert!(report.passed && report.counters["disconnects"] >= PLAYERS as u64, "{report}");
    }
}

#[test]
fn a_bot_that_the_server_keeps_closing_retries_only_until_the_timeout() {
    let shard = serve(DEMO, "--enet 127.0.0.1:0");
    for address in addresses(&shard) {
        let mut plan = plan(address);
        plan.timeout = Duration::from_secs(1);
        let report = run(plan, Return { visits: 1, leaves: false, map: 77 });
        assert!(!report.passed && report.logins == 0 && report.counters["disconnects"] > 0, "{report}");
        assert_mentions(&report.to_string(), &["within 1s"]);
    }
}
