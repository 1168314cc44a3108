//! Every scenario of the `bot` command, over every transport.

use crate::site::Site;
use crate::support::*;
use mapbound::client::Scheme;
use serde_json::Value;

on_every_transport!(broadcast, travel, crowd, trade, wander);

fn start(site: &Site, scheme: Scheme, flags: &str) -> Process {
    let line = format!("bot {flags} --connect {} --players 8 --secs 0.6 --timeout 15 --json", site.address(scheme));
    let ca = site.options(scheme).ca.map(|path| format!("--ca={}", path.display()));
    Process::spawn(command(DEMO, &line).args(ca))
}

/// Runs a scenario with plain bots, and at the same time with bots whose connections keep being cut.
fn pass_plain_and_cut(scheme: Scheme, scenario: &str) -> [Value; 2] {
    let runs = ["", "--resume --cut-every 200ms"].map(|flags| {
        let site = Site::demo(&["passwords.memory_kib=64"]);
        (start(&site, scheme, &format!("{scenario} {flags}")), site)
    });
    let [plain, cut] = runs.map(|(mut bots, site)| {
        assert_eq!(bots.wait(), 0, "{}", bots.stdout());
        (bots.stdout().parse::<Value>().unwrap(), site.server.stats().resumes)
    });
    assert!(plain.1 == 0 && cut.1 > 0 && cut.0["counters"]["resumes"].as_u64() > Some(0), "{}", cut.0);
    [plain.0, cut.0]
}

fn broadcast(scheme: Scheme) {
    for report in pass_plain_and_cut(scheme, "broadcast --payload 3000") {
        assert_eq!([&report["sent"], &report["received"]], [48, 96], "{report}");
    }
}

fn travel(scheme: Scheme) {
    for report in pass_plain_and_cut(scheme, "travel --rate 10") {
        assert_eq!(report["counters"]["moves"], 48, "{report}");
    }
}

fn crowd(scheme: Scheme) {
    for report in pass_plain_and_cut(scheme, "crowd") {
        assert!(report["counters"]["views_audited"].as_u64() >= Some(8), "{report}");
    }
}

fn trade(scheme: Scheme) {
    for report in pass_plain_and_cut(scheme, "trade --maps 2 --rate 30") {
        assert!(report["counters"]["audits"].as_u64() > Some(0), "{report}");
    }
}

fn wander(scheme: Scheme) {
    for report in pass_plain_and_cut(scheme, "wander") {
        assert_eq!(report["logins"], 8, "{report}");
    }
}

#[test]
fn a_trader_that_is_taken_over_while_its_link_is_cut_has_not_lost_its_session() {
    let site = Site::demo(&["passwords.memory_kib=64"]);
    let flags = "--players 16 --rate 12 --secs 2 --timeout 15 --resume --cut-every 30ms --json";
    let has_happened = (0..30).any(|_| {
        let line = format!("bot trade --connect {} {flags}", site.address(Scheme::Tcp));
        let mut bots = Process::spawn(&mut command(DEMO, &line));
        assert_eq!(bots.wait(), 0, "{}", bots.stdout());
        let report: Value = bots.stdout().parse().unwrap();
        assert_eq!(report["counters"]["sessions_lost"].as_u64().unwrap_or(0), 0, "{report}");
        site.server.stats().closed.contains_key("not_resumed")
    });
    assert!(has_happened, "no takeover fell in a cut");
}

#[test]
fn bots_that_resume_say_bye_when_they_finish() {
    let site = Site::demo(&["resume.grace=10min"]);
    assert_eq!(start(&site, Scheme::Wss, "broadcast --resume").wait(), 0);
    site.server.await_empty();
}

#[test]
fn cutting_is_refused_to_plain_bots() {
    let mut bots = start(&Site::demo(&[]), Scheme::Tcp, "broadcast --cut-every 1s");
    assert_eq!(bots.wait(), 2);
    assert_mentions(&bots.log(), &["--resume"]);
}
