//! Logins with signed tokens. OpenSSL made the keys and tokens in `fixtures`.

use crate::demo::*;
use crate::support::assert_mentions;
use jsonwebtoken::Algorithm;
use mapbound::testing::Sim;
use mapbound::{Config, Reason};
use mapbound_cli::messages::Request;
use serde_json::{Value, json};
use std::fs;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/accounts/fixtures");
const ALGORITHMS: [&str; 4] = ["HS256", "RS256", "ES256", "EdDSA"];
const PARTIES: &str = "[tokens]\nissuer = 'accounts'\naudience = 'shard-1'\n";

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

/// The setting for the key of this name.
fn key(name: &str) -> String {
    if name == "HS256" { format!("secret = '{SECRET}'") } else { format!("public_key = '{FIXTURES}/{name}.pem'") }
}

fn trusting(name: &str) -> Sim {
    demo(&format!("{PARTIES}{}", key(name)), 0)
}

#[track_caller]
fn accepts(sim: &mut Sim, text: &str) -> bool {
    sim.try_join(token(text)).inspect_err(|why| assert_eq!(*why, Reason::BadToken)).is_ok()
}

/// Good claims, with one changed. `Null` leaves it out.
fn claims_with(name: &str, value: Value) -> Value {
    let mut claims = json!({ "sub": "ann", "iss": "accounts", "aud": "shard-1", "exp": in_secs(3600) });
    claims[name] = value;
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    claims
}

#[test]
fn a_token_is_accepted_under_its_own_key_and_no_other() {
    for key in ALGORITHMS.into_iter().chain(["other"]) {
        let mut sim = trusting(key);
        for algorithm in ALGORITHMS.into_iter().chain(["none"]) {
            let accepted = accepts(&mut sim, &fixture(&format!("{algorithm}.jwt")));
            assert_eq!(accepted, algorithm == key, "{algorithm} under {key}");
        }
    }
}

#[test]
fn a_token_that_has_been_altered_is_refused() {
    let other = sign(&claims_with("sub", json!("admin")));
    for algorithm in ALGORITHMS {
        let (mut sim, good) = (trusting(algorithm), fixture(&format!("{algorithm}.jwt")));
        let [header, claims, signature] = good.trim().split('.').collect::<Vec<_>>()[..] else { panic!("{good}") };
        let swapped = [header, other.split('.').nth(1).unwrap(), signature].join(".");
        let [unsigned, short] = ["", &signature[4..]].map(|signature| [header, claims, signature].join("."));
        for bad in [&swapped, &unsigned, &short, &format!("{header}.{claims}"), "", "..", "é.é.é", &"a".repeat(20_000)]
        {
            assert!(!accepts(&mut sim, bad), "{algorithm}: {bad}");
        }
    }
}

#[test]
fn a_public_key_is_never_taken_for_a_secret() {
    for key in &ALGORITHMS[1..] {
        let forged =
            sign_with(Algorithm::HS256, fixture(&format!("{key}.pem")).as_bytes(), &claims_with("x", json!(0)));
        assert!(!accepts(&mut trusting(key), &forged));
    }
}

#[test]
fn a_secret_must_be_the_right_one_and_as_long_as_its_hash() {
    let (long, claims) = (SECRET.repeat(2), claims_with("x", json!(0)));
    let mut sim = trusting("HS256");
    assert!(!accepts(&mut sim, &sign_with(Algorithm::HS256, long.as_bytes(), &claims)));
    assert!(!accepts(&mut sim, &sign_with(Algorithm::HS512, SECRET.as_bytes(), &claims)));
    let mut sim = demo(&format!("{PARTIES}secret = '{long}'"), 0);
    assert!(accepts(&mut sim, &sign_with(Algorithm::HS512, long.as_bytes(), &claims)));
}

#[test]
fn a_token_must_be_in_date_for_this_shard_and_about_someone() {
    let cases = [
        ("exp", json!([in_secs(-1), in_secs(60) as f64 + 0.5]), json!([in_secs(-90), 0, -1, "never", null])),
        ("nbf", json!([in_secs(-9), in_secs(30)]), json!([in_secs(600), "now"])),
        ("iss", json!(["accounts"]), json!(["Accounts", "", [], 7, null])),
        ("aud", json!([["shard-2", "shard-1"]]), json!(["shard-2", ["shard-2"], [], 7, null])),
        ("sub", json!(["bob"]), json!(["", "x".repeat(257), 7, null])),
    ];
    let mut sim = trusting("HS256");
    for (name, good, bad) in cases {
        for (values, expected) in [(good, true), (bad, false)] {
            for value in values.as_array().unwrap() {
                assert_eq!(accepts(&mut sim, &sign(&claims_with(name, value.clone()))), expected, "{name}: {value}");
            }
        }
    }
}

#[test]
fn a_shard_with_no_audience_refuses_a_token_that_names_one() {
    let mut sim = demo(&format!("tokens.{}", key("HS256")), 0);
    assert!(!accepts(&mut sim, &fixture("HS256.jwt")));
    assert!(accepts(&mut sim, &sign(&claims_with("aud", Value::Null))));
}

#[test]
fn a_subject_keeps_its_character_whatever_later_tokens_call_it() {
    let mut sim = demo(&format!("tokens.{}", key("HS256")), 0);
    let subject = "0b8f6a52-3c1e-4f0a-9d57-6f2b1c7e4a90";
    let named = |name| sign(&json!({ "sub": subject, "name": name, "exp": in_secs(3600) }));
    let (mut ann, _) = (sim.join(token(&named("ann"))), sim.join(owner(0, "bob")));
    assert_eq!(sim.ask(ann, give("bob", 1)), Ok(999));
    for later in [named("renamed"), named(""), token_for(subject)] {
        let earlier = std::mem::replace(&mut ann, sim.join(token(&later)));
        assert_eq!((sim.outcome(earlier), sim.ask(ann, Request::Purse)), (Err(Reason::TakenOver), Ok(999)));
    }
}

#[test]
fn a_token_and_a_password_never_reach_each_others_account() {
    let mut sim = demo(&format!("tokens.{}", key("HS256")), 0);
    sim.join(owner(0, "ann"));
    sim.join(token(&token_for("bob")));
    let taken = Err(Reason::Refused("that name is taken".into()));
    assert_eq!(sim.try_join(owner(0, "bob")), taken);
    ["ann", "BOB"].into_iter().for_each(|subject| assert_eq!(sim.try_join(token(&token_for(subject))), taken));
    assert_eq!(sim.stats().players, 2);
}

#[test]
fn a_token_fails_the_login_of_a_shard_that_has_no_key_and_the_error_names_the_settings() {
    let mut sim = demo("", 0);
    assert_eq!(sim.try_join(token(&token_for("ann"))), Err(Reason::LoginFailed));
    assert_mentions(sim.last_error().unwrap(), &["tokens.secret", "tokens.public_key"]);
}

/// The demo, with a config file that has `pem` beside it.
fn with_key_file(pem: &str) -> mapbound::Result<Sim> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("key.pem"), pem)?;
    fs::write(folder.path().join("shard.toml"), format!("{PARTIES}public_key = 'key.pem'"))?;
    try_demo(&Config::load(folder.path().join("shard.toml"))?, 0)
}

#[test]
fn a_key_file_lies_beside_the_config_and_may_have_been_saved_on_windows() {
    for algorithm in &ALGORITHMS[1..] {
        let pem = format!("\u{FEFF}{}", fixture(&format!("{algorithm}.pem")).replace('\n', "\r\n"));
        assert!(accepts(&mut with_key_file(&pem).unwrap(), &fixture(&format!("{algorithm}.jwt"))));
    }
}

#[test]
fn a_key_that_is_weak_unusable_or_private_stops_the_start() {
    let error = |started: mapbound::Result<Sim>| format!("{:#}", started.err().expect("it should not start"));
    let short_ed25519 = "-----BEGIN PUBLIC KEY-----\nMA4wBQYDK2VwAwUAAQIDBA==\n-----END PUBLIC KEY-----\n";
    for pem in [&fixture("rsa-1024.pem"), &fixture("p-521.pem"), short_ed25519, "", "ssh-ed25519 AAAA"] {
        assert_mentions(&error(with_key_file(pem)), &["tokens.public_key", "key.pem", "expected a public key"]);
    }
    assert_mentions(&error(with_key_file(&fixture("EdDSA.pem").replace("PUBLIC", "PRIVATE"))), &["a private key"]);
    let both = format!("{}\n{}", key("HS256"), key("EdDSA"));
    for (settings, mention) in [("secret = 'short'", "32 bytes"), (&both, "only one"), (&key("missing"), "missing.pem")]
    {
        assert_mentions(&error(try_demo(&Config::parse(&format!("[tokens]\n{settings}")).unwrap(), 0)), &[mention]);
    }
}
