//! A client without the secret can do nothing, and the secret is shown nowhere.

use crate::depot::sim_with;
use crate::listeners::linda_address;
use crate::support::*;
use crate::wire::*;
use mapbound::Config;
use std::time::Duration;

const SETTING: &str = "linda.secret=sesame";

#[test]
fn any_other_first_packet_closes_the_connection_and_nothing_behind_it_is_handled() {
    let wrong = ["", "sesam", "sesame!", "Sesame"].map(|secret| packet('k', 0, 0, secret).body());
    let missing = [packet('o', 1, 0, "sesame").body(), packet('i', 1, 0, "").body(), b"sesame".into()];
    for first in wrong.into_iter().chain(missing) {
        let (mut sim, [ann, eve]) = sim_with(&[SETTING]);
        sim.line(ann).put(packet('k', 0, 0, "sesame"));
        sim.line(ann).store(1, ["private"]);
        sim.line(eve).put_body(&first);
        for late in [packet('k', 0, 0, "sesame"), packet('i', 1, 1, ""), packet('o', 1, 2, "forged")] {
            sim.line(eve).put(late);
        }
        sim.line(eve).expect_last_words("must be mode 'k'");
        assert_eq!(sim.line(ann).take_all(1), ["private"]);
    }
}

#[test]
fn a_client_has_the_login_timeout_to_give_it_and_keep_alives_do_not_count() {
    let (mut sim, [ann, eve]) = sim_with(&[SETTING, "login.timeout=10s", "net.idle_timeout=3s"]);
    sim.run_for(Duration::from_millis(9999));
    sim.line(ann).put(packet('k', 0, 0, "sesame"));
    sim.line(eve).expect_last_words("too long");
    assert_eq!(sim.now(), Duration::from_secs(10));
    sim.run_for(Duration::from_secs(60));
    sim.line(ann).sync();
}

#[test]
fn a_server_with_no_secret_ignores_one() {
    let (mut sim, [ann]) = sim_with(&[]);
    sim.line(ann).put(packet('k', 0, 0, "anything"));
    sim.line(ann).sync();
}

#[test]
fn the_variable_sets_it_and_no_log_or_answer_shows_it_or_a_guess() {
    for secret in ["hunter2", "20242024", r#"hunter2 = "\' #"#] {
        let mut serve = command(DEMO, "serve --linda 127.0.0.1:0 --log-level trace");
        let mut process = Process::spawn(serve.env("LINDA_SECRET", secret));
        let [mut ann, mut eve] = [(); 2].map(|()| Peer::connect(linda_address(&process)));
        ann.put(packet('k', 0, 0, secret));
        ann.sync();
        eve.put(packet('k', 0, 0, format!("{secret}?")));
        let refusal = eve.rest();
        drop((ann, eve));
        process.stop();
        assert_mentions(&process.log(), &["refused"]);
        let shown = format!("{refusal:?}{}{}", process.stdout(), process.log());
        assert!(!shown.contains(&secret[..7]), "{shown}");
    }
}

#[test]
fn neither_a_config_nor_its_errors_show_it() {
    let shown = format!("{:?}", defaults(&["linda.secret=20242024"]));
    assert!(shown.contains("secret") && !shown.contains("2024"), "{shown}");
    for line in [
        "secret = 20242024",
        "secret = x20242024",
        "secret = '20242024",
        "secret = ['20242024']",
        "secert = '20242024'",
        "secret: '20242024=='",
        "secret '20242024=='",
    ] {
        let error = Config::parse(&format!("[linda]\n{line}")).unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("2024"), "{error}");
    }
}
