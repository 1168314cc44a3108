//! Whom a ban keeps out, and for how long.

use crate::support::*;
use crate::{Site, demo, knock_as_member, member};
use mapbound::Account;
use mapbound::prelude::*;
use mapbound::{Ban, Operator};
use mapbound_cli::Purse;
use mapbound_cli::messages::{Reply, Request};
use serde_json::json;

fn ban(operator: &Operator, on: &str) {
    operator.ban(Ban { on: on.parse().unwrap(), until: None, note: String::new() }).unwrap();
}

#[test]
fn a_ban_ends_the_session_outlasts_a_crash_and_can_be_lifted() {
    let site = Site::new("");
    let shard = site.serve();
    let (mut ann, mut bob) = (member(&shard, "Ann"), member(&shard, "Bob"));
    assert_eq!(site.admin(&shard, "ban ANN --note spam"), "banned the name \"ANN\" until it is lifted: \"spam\"\n");
    site.admin(&shard, "ban 203.0.113.9/24 --for 7d");
    ann.expect_farewell(Reason::Banned);
    bob.round_trip();
    drop(shard);

    let shard = site.serve();
    knock_as_member(&shard, "ann").expect_farewell(Reason::Banned);
    assert_mentions(&site.admin(&shard, "bans"), &["name \"ANN\"", "network \"203.0.113.0/24\" until 2"]);
    site.admin(&shard, "unban Ann");
    member(&shard, "Ann");
    site.assert_refused(&shard, "unban Ann", &["there is no ban on \"Ann\""]);
}

#[test]
fn without_a_store_a_name_and_a_network_are_kept_out() {
    let (shard, _lab) = Server::lab(&[]);
    let (operator, mut bob) = (shard.0.operator(), shard.join(0, "Bob"));
    ["Ann", "10.0.0.0/8", "::/0"].into_iter().for_each(|on| ban(&operator, on));
    shard.knock(0, "ann").expect_farewell(Reason::Banned);
    bob.round_trip();
    let mut early = shard.connect();
    shard.await_stats("the connection", |stats| stats.connections >= 2);
    ban(&operator, "127.0.0.0/8");
    early.expect_farewell(Reason::Banned);
    bob.expect_farewell(Reason::Banned);
    shard.connect().expect_farewell(Reason::Banned);
    operator.unban("127.1.2.3/8".parse().unwrap()).unwrap();
    shard.join(0, "Bob");
    assert_eq!(operator.bans().unwrap().len(), 3);
}

#[test]
fn a_ban_expires_with_a_store_and_without() {
    let admin = ["admin.listen=127.0.0.1:0", &format!("admin.token={}", crate::TOKEN)];
    for shard in [demo(&[]).0, Server::lab(&admin).0] {
        let port = crate::http::Port::of(&shard);
        port.act("ban", r#"{"target": "Ann", "secs": 3600}"#);
        shard.knock(0, "Ann").expect_farewell(Reason::Banned);
        port.act("ban", r#"{"target": "ann", "secs": 0.2}"#);
        wait_for("the ban to end", || matches!(shard.knock(0, "Ann").hear(), Heard::Welcome { .. }).then_some(()));
        assert_eq!(port.json("/api/bans"), json!({"bans": []}));
    }
}

#[test]
fn a_player_who_is_named_like_a_network_gets_nobody_else_banned() {
    let (shard, port) = demo(&[]);
    let (mut sly, mut bob) = (shard.join(0, "0.0.0.0/0"), shard.join(1, "Bob"));
    assert_mentions(&port.act("ban", r#"{"target": "0.0.0.0/0"}"#).body, &["a network and a player's name"]);
    assert_eq!(port.act("ban", r#"{"target": "0.0.0.0/0", "kind": "name"}"#).status, 200);
    sly.expect_farewell(Reason::Banned);
    bob.round_trip();
}

struct Twin(Saved<Purse>);
struct Home;

impl Scene for Home {
    type Player = Twin;
}

impl Player for Twin {
    type Message<'a> = Rest<'a>;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.0)
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Reply::Welcome { number: 0, map: 0 });
        Ok(())
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Refused(reason.to_string().into()));
    }
}

#[test]
fn a_ban_on_one_character_covers_the_others_of_its_account() {
    let game = Game::new(|login| {
        let Request::Login { name, password: Some(password), .. } = login.message()? else { bail!("no guests") };
        let (account, character) = name.split_once('/').unwrap();
        let character = Name::new(character)?;
        Ok(Step::password_or_register(&Name::new(account)?, &password, move |_, account: Account| {
            Ok(Step::play_or_create(&account, &character, Purse { gold: 0 }, |_, purse| {
                Ok(Step::enter(0, Twin(purse)))
            }))
        }))
    });
    let shard =
        Server::start(game.with_store().blueprint(Blueprint::new("home", |_| Ok(Home)).maps(0..1)), &quick(&[]));
    drop(member(&shard, "one/Ann"));
    let mut sister = member(&shard, "one/Amy");
    ban(&shard.0.operator(), "Ann");
    sister.expect_farewell(Reason::Banned);
    knock_as_member(&shard, "one/Ada").expect_farewell(Reason::Banned);
    member(&shard, "two/Bob");
}

#[test]
fn a_banned_login_takes_nobody_over() {
    let lab = mapbound_tests::Lab::default();
    let game = lab.clone().game_with({
        let lab = lab.clone();
        move |login| {
            let Request::Login { name, .. } = login.message()? else { bail!("log in first") };
            login.claim_character(mapbound::CharacterId(1));
            login.claim_name(&Name::new(&name)?);
            Ok(Step::enter(0, lab.subject(&name)))
        }
    });
    let shard = Server::start(game, &quick(&[]));
    let mut amy = shard.join(0, "Amy");
    ban(&shard.0.operator(), "Ann");
    shard.knock(0, "Ann").expect_farewell(Reason::Banned);
    amy.round_trip();
    shard.join(0, "Ada");
    amy.expect_farewell(Reason::TakenOver);
}
