//! The `bot` command, with nothing but addresses to tell it of the cluster.

use crate::pair::Pair;
use crate::site::SCHEMES;
use crate::support::*;
use mapbound::client::Scheme;
use serde_json::Value;

/// The counters of a run that has passed.
fn run(pair: &Pair, scheme: Scheme, flags: &str) -> Value {
    let ca = pair.near.options(scheme).ca.map_or_default(|path| format!("--ca {}", path.display()));
    let line = format!("bot {flags} --connect {} {ca} --players 8 --secs 1 --json", pair.near.address(scheme));
    let output = command(DEMO, &line).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{line}: {text}");
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["counters"].take()
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn every_move_of_a_route_crosses_shards() {
    let pair = Pair::new(&[]);
    for scheme in SCHEMES {
        let counters = run(&pair, scheme, "travel --route 0,2,1,3 --rate 5");
        assert_eq!(["moves", "shard_moves", "logins_sent_on"].map(|name| &counters[name]), [40, 40, 4], "{scheme:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn traders_keep_their_gold_across_shards() {
    let pair = Pair::new(&[]);
    for scheme in SCHEMES {
        let counters = run(&pair, scheme, &format!("trade --rate 50 --connect {}", pair.far.address(scheme)));
        assert!(counters["audits"].as_u64() > Some(0) && counters.get("sessions_lost").is_none_or(|lost| lost == 0));
    }
}
