//! What a URL asks for. Nothing here connects.

use crate::Config;
use crate::store::Place;
use crate::store::postgres::address::parse;
use tokio_postgres::config::SslMode::{Disable, Prefer, Require};

#[test]
fn only_loopback_or_an_explicit_choice_is_in_the_clear() {
    for (rest, mode) in [
        ("127.0.0.1/w", Disable),
        ("LocalHost,[::1]:5433/w?sslmode=allow", Disable),
        ("%2Frun%2Fpostgresql/w", Disable),
        ("db.invalid/w?sslmode=disable", Disable),
        ("localhost/w?sslmode=prefer", Prefer),
        ("localhost/w?sslmode=require", Require),
        ("localhost/w?sslmode=verify-ca&connect_timeout=3", Require),
        ("localhost/w?sslmode=verify-full", Require),
        ("localhost/w?sslrootcert=ca.pem", Require),
        ("localhost/w?hostaddr=192.0.2.1", Require),
        ("localhost/w?host=db.invalid", Require),
        ("localhost,db.invalid/w", Require),
        ("db.invalid/w?sslmode=prefer", Require),
        ("db.invalid/w?sslmode=allow", Require),
    ] {
        assert_eq!(parse(&format!("postgresql://me:pw@{rest}")).unwrap().0.get_ssl_mode(), mode, "{rest}");
    }
}

#[test]
fn a_password_is_never_shown() {
    for (rest, words) in [
        ("me:hush@hush@db/w", "%40"),
        ("me:hush/hush@db/w", "%2F"),
        ("db/w?password=hush@hush", "%40"),
        ("me:hush", "port"),
        ("me:hush@/w", "no host"),
        ("me:hush@db/w?sslmode=hush", "sslmode"),
        ("me:hush@db/w?hush", "KEY=VALUE"),
        ("me:hush@db/w?sslcert=hush", "sslcert"),
    ] {
        let error = Config::default().set("store.url", &format!("postgres://{rest}")).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("hush"), "{error}");
    }
    let config = Config::parse("store.url = 'POSTGRES://me:hush@[::1]/w?password=hush'").unwrap();
    assert_eq!(Place::of(&config).unwrap().to_string(), "postgres://[::1]:5432/w");
    assert!(!format!("{config:?} {}", config.to_toml()).contains("hush"));
}
