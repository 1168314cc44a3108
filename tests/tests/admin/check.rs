//! The `check` command.

use crate::support::*;
use crate::{Site, TOKEN, finished};
use mapbound::Config;

#[test]
fn its_output_is_a_config_that_gives_the_same_settings() {
    let site = Site::new(
        "net.idle_timeout = '90s'\nnet.proxies = '10.0.0.0/8'\nlog.level = 'warn,mapbound=debug'\ntls.key = 'key.pem'\n\
         maps.plaza.players_max = 9\nws.origins = 'https://a.example'\ngame.dungeon.lifetime_secs = 7",
    );
    let first = finished(site.command("check --plazas 2").env("MAPBOUND_JOBS__THREADS", "3"), 0).stdout();
    let key = site.0.path().join("key.pem").display().to_string();
    assert_mentions(&first, &["idle_timeout = \"1m 30s\"", "count = 2", "threads = 3", "lifetime_secs = 7", &key]);
    let copy = Site::new("");
    std::fs::write(copy.file(), &first).unwrap();
    assert_eq!(finished(copy.command("check").env("MAPBOUND_ADMIN__TOKEN", TOKEN), 0).stdout(), first);
    // The mark that hides a secret does not become one.
    assert_mentions(&first, &["# token = "]);
    assert!(!finished(&mut copy.command("check"), 0).stdout().contains("token = "));
}

#[test]
fn no_secret_is_shown() {
    let text = "admin.token = 'hush'\nlinda.secret = 'hush'\ntokens.secret = 'hush'\n[game.tokens]\ntoken_count = 3\n\
        Password = 4711\napi_key = 'hush'\nsecrets = { eu = 'hush' }\nold_tokens = ['hush']\nmotto = 'plain'\n\
        db = 'postgres://me:hush@db/x'\npeers = [{ name = 'a', secret = \"hush\\nhush\" }]";
    let shown = Config::parse(text).unwrap().to_toml();
    assert!(!shown.contains("hush") && !shown.contains("4711"), "{shown}");
    assert_mentions(&Config::parse(&shown).unwrap().to_toml(), &["token_count = 3", "plain", "name = \"a\""]);
}

#[test]
fn it_refuses_what_a_start_would() {
    for (text, words) in [
        ("net.idle_timeout = 5", "line 1: `net.idle_timeout`"),
        ("game.dungeon.lifetime_secs = 0", "`game.dungeon.lifetime_secs`"),
        ("game.dungon.lifetime_secs = 1", "no such section"),
        ("maps.plazza.tick = '1s'", "`maps.plazza`"),
        ("limits.maps_max = 2", "limits.maps_max"),
        ("tls.listen = '127.0.0.1:0'", "tls.certificate"),
        ("tokens.public_key = 'absent.pem'", "absent.pem"),
        ("ws.listen = '0.0.0.0:0'", "not encrypted"),
    ] {
        let check = finished(&mut Site::new(text).command("check"), 1);
        assert_mentions(&check.log(), &[words]);
        assert_eq!(check.stdout(), "");
    }
    let log = finished(Site::new("").command("check").env("MAPBOUND_ADMIN__TOKEN", "two hush"), 1).log();
    assert!(log.contains("no space") && !log.contains("hush"), "{log}");
}

#[test]
fn it_opens_no_port_and_no_store() {
    let site = Site::new("");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    finished(&mut site.command(&format!("check --listen {0} --admin {0}", taken.local_addr().unwrap())), 0);
    assert_eq!(std::fs::read_dir(&site.0).unwrap().count(), 1);
}
