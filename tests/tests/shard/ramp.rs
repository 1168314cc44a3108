//! `bot --ramp` against real shards.

use crate::support::*;
use mapbound::prelude::*;
use mapbound_cli::messages::{Reply, Request};
use serde_json::Value;
use std::process::Command;
use std::time::Duration;

/// The most players with which a [`Hall`] is quick.
const CAPACITY: usize = 16;

struct Talker;

impl Player for Talker {
    type Message<'a> = Request<'a>;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Reply::Welcome { number: 0, map: 0 });
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        if let Request::Say(text) = request {
            cx.broadcast(Reply::Said { from: 0, text });
        }
        Ok(())
    }
}

/// Stalls at the first message after it has become crowded.
#[derive(Default)]
struct Hall {
    is_crowded: bool,
}

impl Scene for Hall {
    type Player = Talker;

    fn on_enter(&mut self, _: &mut SceneContext<Self>, players: &mut Players<Talker>, _: PlayerId) -> Result {
        self.is_crowded = players.len() > CAPACITY;
        Ok(())
    }

    fn on_message(
        &mut self,
        _: &mut SceneContext<Self>,
        _: &mut Players<Talker>,
        _: PlayerId,
        _: Request,
    ) -> Result<Flow> {
        if std::mem::take(&mut self.is_crowded) {
            std::thread::sleep(Duration::from_millis(1800));
        }
        Ok(Flow::Pass)
    }
}

fn line(server: &Server, flags: &str) -> String {
    format!("bot broadcast --connect {} --maps 1 --secs 0.1 --ramp-pause 200ms {flags}", server.address())
}

#[test]
fn a_ramp_finds_the_population_at_which_a_shard_turns_slow() {
    let server = Server::start(Game::new(|_| Ok(Step::enter(0, Talker))).map(0, Hall::default), &quick(&[]));
    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("ramp.svg");
    let flags = line(&server, "--ramp --players 18 --p99-max 1s --json");
    let mut bots = Process::spawn(command(DEMO, &flags).arg("--plot").arg(&plot));
    assert_eq!(bots.wait(), 0);
    let found: Value = bots.stdout().parse().unwrap();
    assert!(found["players"] == CAPACITY && found["limit"] == "latency" && found["bot_limited"] == false, "{found}");
    assert_eq!(found["steps"][1]["report"]["logins"], 18);
    assert_mentions(&std::fs::read_to_string(plot).unwrap(), &["<svg", "16 players held a p99 of 1000 ms"]);
}

#[test]
fn a_ramp_that_runs_out_of_descriptors_blames_the_bot() {
    let server = Server::demo(&quick(&[]));
    let script = format!("ulimit -n 80 && exec \"$0\" {}", line(&server, "--ramp --players 32 --p99-max 10s"));
    let mut bots = Process::spawn(Command::new("sh").args(["-c", &script, DEMO]));
    assert_eq!(bots.wait(), 0);
    assert_mentions(&bots.stdout(), &["At least 16 players", "the bot's descriptors, not the shard", "ulimit"]);
}

#[test]
fn a_ramps_bad_flags_are_named_before_any_bot_connects() {
    let server = Server::demo(&quick(&[]));
    for (flags, complaint) in [
        ("", "--ramp"),
        ("--ramp --p99-max 0ms", "above 0"),
        ("--ramp --p99-max 250", "as in 250ms"),
        ("--ramp --plot /dev/null/ramp.svg", "cannot write the plot to /dev/null/ramp.svg"),
    ] {
        let mut bots = Process::spawn(&mut command(DEMO, line(&server, flags).trim()));
        assert_ne!(bots.wait(), 0);
        assert_mentions(&bots.log(), &[complaint]);
    }
    assert_eq!(server.stats().bytes_in, 0);
}
