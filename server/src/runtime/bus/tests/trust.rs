//! TLS, credentials, and what the log says of them.

use super::super::Bus;
use super::super::connection::Courier;
use super::super::queues::Queues;
use super::super::servers::{Server, Servers};
use super::support::{Nats, Peer, WORLD, authority, config};
use crate::Config;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use nkeys::KeyPair;
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

/// The first line that a bus logs, at any level.
fn first_line(config: &Config) -> String {
    let (servers, queues) = (Servers::new(config).unwrap(), Arc::new(Queues::new(|| ())));
    let (courier, (reader, writer)) = (Courier::new(queues.clone(), WORLD, 1), std::io::pipe().unwrap());
    let log = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(Arc::new(writer)).finish();
    let thread = std::thread::spawn(move || tracing::subscriber::with_default(log, || courier.run(&servers)));
    let line = BufReader::new(&reader).lines().next().unwrap().unwrap();
    queues.stop();
    thread.join().unwrap();
    line
}

#[track_caller]
fn assert_logs(config: &Config, expected: &str) {
    let line = first_line(config);
    assert!(line.contains(expected) && !line.contains("hunter"), "{line}");
}

#[test]
fn a_bad_setting_is_named_and_its_secret_is_not() {
    let refuses = |settings: &str, expected: &str| {
        let error = format!("{:#}", Bus::check(&config(settings)).unwrap_err());
        assert!(error.contains(expected) && !error.contains("hunter"), "{settings}: {error}");
    };
    for url in ["hunter", "ws://hunter@a", "nats://hunter,2@a", "nats://hunter:1/2@a", "nats://:hunter@a", "nats://"] {
        refuses(&format!("nats = {url:?}"), "line 2: `cluster.nats`: expected nats://");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "hunter").unwrap();
    for key in ["ca", "credentials"] {
        refuses(&format!("nats = 'nats://a'\n{key} = {:?}", file.path()), &format!("`cluster.{key}`: cannot"));
    }
    refuses("nats = 'nats://hunter@a'\ncredentials = 'b'", "one or the other");
    let listed = config("nats = ['nats://hunter@localhost', 'nats://a:hunter@[::1]:1']");
    assert!(Bus::check(&listed).is_ok() && !format!("{listed:?}{}", listed.to_toml()).contains("hunter"));
}

#[test]
fn tls_is_needed_beyond_loopback_unless_cleartext_is_allowed() {
    let urls =
        ["nats://127.0.0.2", "nats://[::1]", "NATS://LocalHost", "nats://10.0.0.1", "nats://a.test", "tls://[::1]"];
    let needs = |allowed| urls.map(|url| Server::parse(url, false, allowed).unwrap().needs_tls);
    assert_eq!(needs(false), [false, false, false, true, true, true]);
    assert_eq!(needs(true), [false, false, false, false, false, true]);
}

#[test]
#[ignore = "needs NATS"]
fn only_a_server_that_the_authority_vouches_for_is_used() {
    let nats = Nats::with_tls();
    let trusting = format!("ca = {:?}", nats.path("ca.pem"));
    let mut peer = Peer::connect(&nats.config("tls://", &trusting), WORLD, 1);
    peer.bus.send(Some(1), b"secure".into());
    assert_eq!(peer.message(), b"secure");

    let wrong = format!("ca = {:?}", nats.write("wrong.pem", &authority().pem()));
    assert_logs(&nats.config("tls://", &wrong), "`cluster.ca`");
    assert_logs(&nats.config("nats://", ""), "invalid peer certificate");
    let misnamed = nats.url("tls://hunter@").replace("127.0.0.1", "localhost");
    assert_logs(&config(&format!("nats = {misnamed:?}\n{trusting}")), "is not valid for");
    assert_logs(&Nats::start("").config("nats://hunter@", &trusting), "does not offer TLS");
}

#[test]
#[ignore = "needs NATS"]
fn a_password_or_a_token_gets_in_and_a_wrong_one_is_explained() {
    for (settings, right, wrong) in [
        (r#"authorization { user: a, password: "hunter/2,@" }"#, "a:hunter%2F2%2C%40", "a:hunter3"),
        ("authorization { token: hunter2 }", "hunter2", "hunter3"),
    ] {
        let nats = Nats::start(settings);
        assert_logs(&nats.config(&format!("nats://{right}@"), ""), "connected to NATS");
        assert_logs(&nats.config(&format!("nats://{wrong}@"), ""), "it refused the credentials");
    }
}

#[test]
#[ignore = "needs NATS"]
fn a_user_who_may_not_subscribe_is_not_called_connected() {
    let permissions = r#"permissions: { subscribe: { deny: "mapbound.*.all" } }"#;
    let nats = Nats::start(&format!("authorization {{ users: [{{ user: a, password: hunter2, {permissions} }}] }}"));
    assert_logs(&nats.config("nats://a:hunter2@", ""), "Permissions Violation");
}

/// What NATS's own tools would issue, with no limits.
fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str) -> String {
    let limits = json!({ "conn": -1, "subs": -1, "data": -1, "payload": -1 });
    let nats = json!({ "type": kind, "version": 2, "limits": limits, "subs": -1, "data": -1, "payload": -1 });
    let claims = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats });
    let signed =
        [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims].map(|it| BASE64.encode(it.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
#[ignore = "needs NATS"]
fn a_credentials_file_gets_in_only_with_its_own_seed() {
    let (operator, account, user) = (KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_user());
    let nats = Nats::start(&format!(
        "operator: {:?}\nresolver: MEMORY\nresolver_preload: {{ {}: {:?} }}",
        jwt(&operator, &operator, "operator"),
        account.public_key(),
        jwt(&operator, &account, "account"),
    ));
    let block = |name, text| format!("-----BEGIN {name}-----\r\n{text}\r\n------END {name}------\r\n\r\n");
    for (key, expected) in [(&user, "connected to NATS"), (&KeyPair::new_user(), "it refused the credentials")] {
        let text = block("NATS USER JWT", jwt(&account, &user, "user")) + &block("USER NKEY SEED", key.seed().unwrap());
        let file = nats.write("shard.creds", &format!("\u{FEFF}{}", text.trim()));
        assert_logs(&nats.config("nats://", &format!("credentials = {file:?}")), expected);
    }
}
