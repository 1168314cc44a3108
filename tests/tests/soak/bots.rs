//! The demo's bot scenarios, each of which checks for itself that it loses nothing.

use crate::prelude::*;
use crate::stage::{COMMONS, TRANSPORTS};
use crate::store::PASSWORD;
use serde_json::Value;

const SCENARIOS: &[&str] = &["broadcast", "travel", "crowd", "trade", "wander"];

pub const ACTS: &[Act] = &[
    Act { name: "bots that stay", places: SCENARIOS, pause_millis: 0, variants: 1, play: stay },
    Act { name: "bots that visit", places: SCENARIOS, pause_millis: 250, variants: 10, play: visit },
];

/// One session for the whole run. Each scenario has another transport, and the second and fourth are cut.
fn stay(turn: &mut Turn) {
    let secs = turn.run.left().as_secs() + 1;
    play(turn, ["enet", "wss", "tcp", "tls", "ws"][turn.lane], turn.lane % 2 == 1, secs);
}

/// Short sessions, on each transport in turn, with and without cuts.
fn visit(turn: &mut Turn) {
    play(turn, TRANSPORTS[(turn.lane + turn.variant) % TRANSPORTS.len()], turn.variant % 2 == 1, 7);
}

fn flags(turn: &mut Turn, scheme: &str, is_cut: bool) -> String {
    let [first, second] = COMMONS;
    let (players, own) = match turn.place {
        "broadcast" => (6, format!("--route {first},{second} --rate 4 --payload {}", turn.rng.u32(12..400))),
        "travel" => (6, format!("--route {first},0,{second} --rate 1")),
        "trade" => (8, format!("--route {first},{second} --rate 2 --password {PASSWORD}")),
        _ => (4, String::new()),
    };
    let network = match scheme {
        "tls" | "wss" => format!("--ca {}", turn.stage.certificate.path.display()),
        "enet" => "--loss 2 --reorder 2".into(),
        _ => String::new(),
    };
    let cuts = if is_cut { "--resume --cut-every 3s" } else { "" };
    format!("--players {} {own} {network} {cuts} --net-seed {}", players * turn.run.scale, turn.rng.u32(..))
}

fn play(turn: &mut Turn, scheme: &str, is_cut: bool, secs: u64) {
    let (address, flags) = (turn.stage.address(scheme), flags(turn, scheme, is_cut));
    let line = format!("bot {} --json --connect {scheme}://{address} --secs {secs} --timeout 30 {flags}", turn.place);
    let (mut bots, started) = (Process::spawn(&mut command(DEMO, &line)), Instant::now());
    while bots.stdout().is_empty() {
        assert!(bots.log().is_empty() && started.elapsed().as_secs() < secs + 120, "`{line}` gave no report");
        if !turn.run.sleep(Duration::from_millis(250)) {
            return;
        }
    }
    let report: Value = serde_json::from_str(&bots.stdout()).unwrap();
    let failed = report["checks"].as_array().unwrap().iter().find(|check| check["verdict"] == "failed");
    assert!(bots.wait() == 0, "`{line}`: {}", failed.unwrap_or(&report));
    let counter = |name| report["counters"][name].as_u64().unwrap_or(0);
    assert!(counter("sessions_lost") == 0, "`{line}` lost a session");
    turn.count("bots' logins", report["logins"].as_u64().unwrap() + counter("reconnects"));
    turn.count("bots' messages", report["received"].as_u64().unwrap());
    turn.count("gifts", counter("traded") + counter("mailed") + counter("mailed_offline"));
    ["cuts", "resumes", "audits"].into_iter().for_each(|name| turn.count(name, counter(name)));
}
