//! Plays the demo game on the test kit.

use mapbound::protocol::Encode;
use mapbound::testing::{Client, Sim};
use mapbound::{Config, Reason};
use mapbound_cli::Purse;
use mapbound_cli::messages::{Reply, Request};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

pub const MS: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const PASSWORD: &str = "correct horse";

/// It signed `fixtures/HS256.jwt`.
pub const SECRET: &str = "0123456789abcdef0123456789abcdef";

/// The demo game, with `settings` in TOML.
pub fn demo(settings: &str, seed: u64) -> Sim {
    try_demo(&Config::parse(settings).unwrap(), seed).unwrap()
}

pub fn try_demo(config: &Config, seed: u64) -> mapbound::Result<Sim> {
    Sim::with_config(mapbound_cli::game(config)?, config, seed)
}

pub fn password<'a>(map: i32, name: &'a str, password: &'a str) -> Request<'a> {
    Request::Login { map, name: name.into(), password: Some(password.into()) }
}

/// A LOGIN with [`PASSWORD`].
pub fn owner(map: i32, name: &str) -> Request<'_> {
    password(map, name, PASSWORD)
}

pub fn token(token: &str) -> Request<'_> {
    Request::Token { map: 0, token: token.into() }
}

pub fn give(to: &str, amount: i64) -> Request<'_> {
    Request::Give { to: to.into(), amount }
}

/// The time that a token would give for so many seconds from now.
pub fn in_secs(secs: i64) -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + secs
}

pub fn sign_with(algorithm: jsonwebtoken::Algorithm, secret: &[u8], claims: &Value) -> String {
    let key = jsonwebtoken::EncodingKey::from_secret(secret).unwrap();
    jsonwebtoken::encode(&jsonwebtoken::Header::new(algorithm), claims, &key).unwrap()
}

pub fn sign(claims: &Value) -> String {
    sign_with(jsonwebtoken::Algorithm::HS256, SECRET.as_bytes(), claims)
}

pub fn token_for(subject: &str) -> String {
    sign(&json!({ "sub": subject, "exp": in_secs(3600) }))
}

pub trait Demo {
    /// A new client that has sent `login`.
    fn knock(&mut self, login: impl Encode) -> Client;
    fn knock_from(&mut self, address: &str, login: impl Encode) -> Client;
    /// The client if it is welcomed, or else the reason that it was told before the close.
    fn outcome(&mut self, client: Client) -> Result<Client, Reason>;
    fn try_join(&mut self, login: impl Encode) -> Result<Client, Reason>;
    fn join(&mut self, login: impl Encode) -> Client;
    /// Disconnects, and waits until the shard has noticed.
    fn leave(&mut self, client: Client);
    /// The next message, which is GOLD or REFUSED.
    fn gold(&mut self, client: Client) -> Result<i64, String>;
    fn ask(&mut self, client: Client, request: Request) -> Result<i64, String>;
    /// What a crash would leave of a character's gold.
    fn stored_gold(&self, name: &str) -> Option<i64>;
}

impl Demo for Sim {
    fn knock(&mut self, login: impl Encode) -> Client {
        let client = self.connect();
        self.send(client, login);
        client
    }

    fn knock_from(&mut self, address: &str, login: impl Encode) -> Client {
        let client = self.connect_from(address.parse().unwrap());
        self.send(client, login);
        client
    }

    #[track_caller]
    fn outcome(&mut self, client: Client) -> Result<Client, Reason> {
        let told = match self.recv(client) {
            Reply::Welcome { .. } => return Ok(client),
            Reply::Refused(told) => told.into_owned(),
            other => panic!("expected WELCOME or REFUSED, heard {other:?}"),
        };
        assert!(self.run_until(SECOND, |sim| sim.is_closed(client)) && !self.has_message(client), "after {told}");
        let reason = self.close_reason(client).unwrap();
        assert_eq!(told, reason.to_string());
        Err(reason)
    }

    #[track_caller]
    fn try_join(&mut self, login: impl Encode) -> Result<Client, Reason> {
        let client = self.knock(login);
        self.outcome(client)
    }

    #[track_caller]
    fn join(&mut self, login: impl Encode) -> Client {
        self.try_join(login).unwrap()
    }

    fn leave(&mut self, client: Client) {
        self.disconnect(client);
        self.run_for(SECOND);
    }

    #[track_caller]
    fn gold(&mut self, client: Client) -> Result<i64, String> {
        match self.recv(client) {
            Reply::Gold(gold) => Ok(gold),
            Reply::Refused(why) => Err(why.into()),
            other => panic!("expected GOLD or REFUSED, heard {other:?}"),
        }
    }

    #[track_caller]
    fn ask(&mut self, client: Client, request: Request) -> Result<i64, String> {
        self.send(client, request);
        self.gold(client)
    }

    fn stored_gold(&self, name: &str) -> Option<i64> {
        self.disk().character::<Purse>(name).map(|purse| purse.gold)
    }
}
