//! Who may read, who may act, and what a bad request gets.

use crate::http::{Port, bearer};
use crate::support::*;
use crate::{Site, TOKEN, admin_address, demo};
use std::io::Read;

const READS: [&str; 5] = ["/metrics", "/api/status", "/api/players", "/api/tuples", "/api/bans"];
const KICK: &str = r#"{"who": "Ann"}"#;

/// The user `ops`, with [`TOKEN`] as the password.
const BASIC: &str = "Authorization: Basic b3BzOms3LXRoZS1vcGVyYXRvcnMtb3duLXRva2Vu";

#[test]
fn an_action_needs_the_bearer_token_even_on_loopback() {
    let (shard, port) = demo(&[]);
    let mut ann = shard.join(0, "Ann");
    let whole = bearer();
    let (short, long) = (&whole[..whole.len() - 1], format!("{whole}x"));
    for headers in [&[][..], &[short], &[&long], &["Authorization: Bearer "], &[BASIC]] {
        assert_eq!(port.ask("POST /api/kick", headers, KICK).status, 401, "{headers:?}");
    }
    assert_eq!(port.ask(&format!("POST /api/kick?token={TOKEN}"), &[], KICK).status, 401);
    assert_eq!(port.ask("GET /api/kick", &[&whole], KICK).status, 404);
    ann.round_trip();
    assert_eq!(port.act("kick", KICK).status, 200);
    assert_mentions(&ann.farewell(), &["operator"]);
}

#[test]
fn with_no_token_set_an_action_is_refused_with_the_way_to_set_one() {
    let shard = Server::demo(&quick(&["admin.listen=127.0.0.1:0"]));
    let port = Port::of(&shard);
    let answer = port.act("drain", r#"{"secs": 0}"#);
    assert_mentions(&format!("{} {}", answer.status, answer.body), &["403", "admin.token", "MAPBOUND_ADMIN__TOKEN"]);
    READS.into_iter().chain(["/readyz"]).for_each(|path| assert_eq!(port.get(path).status, 200));
}

#[test]
fn a_page_of_another_origin_can_neither_read_nor_act() {
    let (shard, port) = demo(&[]);
    let mut ann = shard.join(0, "Ann");
    let embedded = ["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: script"];
    let framed = ["Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: iframe"];
    for page in
        [&["Origin: https://other.example"][..], &["Origin: null"], &["Origin: http://127.0.0.1:1"], &embedded, &framed]
    {
        let token = bearer();
        for line in ["GET /api/players", "GET /healthz", "OPTIONS /api/kick", "POST /api/kick"] {
            let answer = port.ask(line, &[page, &[&token]].concat(), KICK);
            assert!(answer.status == 403 && !answer.head.contains("access-control"), "{page:?} {line} {answer:?}");
        }
    }
    ann.round_trip();
    let own = port.ask(
        "GET /api/status",
        &[&format!("Origin: http://127.0.0.1:{}", port.0), "Sec-Fetch-Site: same-origin"],
        "",
    );
    assert_mentions(&own.head, &["200 OK", "frame-ancestors 'none'", "resource-policy: same-origin", "nosniff"]);
    assert!(!own.head.contains("access-control"));
}

#[test]
fn a_name_that_was_pointed_at_loopback_reads_nothing() {
    let (_shard, port) = demo(&[]);
    let status = |path: &str, headers: &[&str]| port.ask(&format!("GET {path}"), headers, "").status;
    for path in READS.into_iter().chain(["/healthz"]) {
        assert_eq!(status(path, &["Host: other.example", "Origin: http://other.example"]), 403);
        assert_eq!(status(path, &["Host: localhost.other.example:80"]), 403);
        assert_eq!([status(path, &["Host: LocalHost:9"]), status(path, &["Host: [::1]:9"])], [200, 200]);
    }
    let proxied = ["Host: localhost", "X-Forwarded-For: 203.0.113.7"];
    assert_eq!([status("/metrics", &proxied), status("/healthz", &proxied)], [401, 200]);
    assert_eq!(status("/metrics", &["Host: admin.example", proxied[1], BASIC]), 200);
}

#[test]
fn beyond_loopback_all_but_health_needs_the_token() {
    for weak in [&[][..], &["admin.token=short"]] {
        let config = quick(&[&["admin.listen=0.0.0.0:0"], weak].concat());
        let error = mapbound_cli::game(&config).unwrap().start(&config).unwrap_err();
        assert_mentions(&error.to_string(), &["beyond loopback", "admin.token"]);
    }
    let (_shard, port) = demo(&["admin.listen=0.0.0.0:0"]);
    for path in ["/healthz", "/readyz"] {
        assert_eq!(port.ask(&format!("GET {path}"), &["Host: shard.example"], "").status, 200);
    }
    assert_mentions(&port.get("/").head, &["401", "www-authenticate: Basic"]);
    for path in READS {
        let with = |credentials| port.ask(&format!("GET {path}"), &["Host: shard.example", credentials], "").status;
        assert_eq!([port.get(path).status, with(&bearer()), with(BASIC)], [401, 200, 200]);
    }
}

#[test]
fn each_action_is_logged_and_the_token_never_is() {
    let site = Site::new("log.level = 'trace'");
    let mut shard = site.serve();
    let port = Port(admin_address(&shard).port());
    port.ask(&format!("POST /{TOKEN}?{TOKEN}"), &[&format!("{}x", bearer())], TOKEN);
    assert_eq!(port.act("announce", r#"{"text": "one\nline"}"#).status, 200);
    assert_eq!(port.act("kick", KICK).status, 409);
    site.admin(&shard, "reload");
    shard.stop();
    assert_mentions(&shard.logged("an operator acted")[0], &["announce", r"one\nline", "127.0.0.1"]);
    assert_mentions(&shard.logged("action failed")[0], &["kick", "nobody called"]);
    assert_eq!(shard.logged("refused an admin request").len(), 1);
    assert!(!(shard.log() + &shard.stdout()).contains(TOKEN));
}

#[test]
fn a_bad_request_is_told_why_and_does_nothing() {
    let (_shard, port) = demo(&[]);
    for (action, body, words) in [
        ("kick", "{", "not JSON"),
        ("kick", "{}", "`who`"),
        ("explode", "{}", "unknown variant"),
        ("ban", r#"{"target": "Ann", "days": 1}"#, "`days`"),
        ("ban", r#"{"target": "Ann", "secs": 1e300}"#, "expected a time"),
        ("ban", r#"{"target": ""}"#, "not a name"),
        ("ban", r#"{"target": "10.0.0.0/33"}"#, "not an address"),
        ("ban", r#"{"target": "10.0.*"}"#, "not an address"),
        ("announce", r#"{"text": ""}"#, "1 to 4096"),
        ("drain", r#"{"secs": -1}"#, "expected a time"),
    ] {
        let answer = port.act(action, body);
        assert!(answer.status == 400 && answer.body.contains(words), "{body}: {answer:?}");
    }
    assert_eq!(port.act("announce", &"x".repeat(40_000)).status, 413);
    assert_eq!(port.ask("GET /healthz", &[&format!("Cookie: {}", "x".repeat(100_000))], "").status, 431);
    assert_eq!([port.send("\u{1}\r\n\r\n").status, port.get("/api/players?limit=1001").status], [400, 400]);
    assert_eq!([port.get("/../Cargo.toml").status, port.get("/readyz").status], [404, 200]);
    assert_eq!(port.json("/api/bans")["bans"], serde_json::json!([]));
}

#[test]
fn idle_connections_keep_no_health_check_out_and_are_all_closed() {
    let (_shard, port) = demo(&[]);
    let idle: Vec<_> = (0..100).map(|_| port.connect()).collect();
    assert_eq!(port.get("/healthz").status, 200);
    idle.into_iter().for_each(|mut stream| _ = stream.read_to_end(&mut Vec::new()).unwrap());
}
