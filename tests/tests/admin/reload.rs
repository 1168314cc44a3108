//! What SIGHUP and `admin reload` change, and what they leave.

use crate::http::Port;
use crate::support::*;
use crate::{Site, admin_address};
use mapbound::Reason;
use mapbound_cli::messages::Request;

#[test]
fn sighup_changes_limits_maps_and_live_sections_and_names_the_rest() {
    let site = Site::new("");
    let shard = site.serve();
    let mut ann = shard.join(1, "Ann");
    site.configure(
        "maps.1.players_max = 1\nmaps.1.tick = '20ms'\ngame.dungeon.lifetime_secs = 1\nlimits.players_max = 2\n\
         game.plaza.count = 9\njobs.threads = 3",
    );
    shard.signal("HUP");
    let line = shard.await_log("reloaded part of the config");
    let (changed, rest) = line.split_once("need_restart").unwrap();
    assert_mentions(
        changed,
        &["maps.1.players_max", "maps.1.tick", "game.dungeon.lifetime_secs", "limits.players_max"],
    );
    assert_eq!(rest, r#"=["game.plaza.count", "jobs.threads"]"#);

    shard.knock(1, "Bob").expect_farewell(Reason::MapFull);
    let status = Port(admin_address(&shard).port()).json("/api/status");
    let period =
        |map| status["maps"].as_array().unwrap().iter().find(|it| it["map"] == map).unwrap()["period_secs"].clone();
    assert_eq!([period(0), period(1)], [0.01, 0.02]);
    ann.send(Request::Travel { map: 100_001 });
    ann.expect_welcome(100_001);
    ann.expect_said(b"The roof is giving way!");

    let (_bob, mut cy) = (shard.join(2, "Bob"), shard.knock(2, "Cy"));
    assert_eq!(cy.body().unwrap()[..2], [0, 111]);
    site.configure("jobs.threads = 3");
    assert_mentions(&site.admin(&shard, "reload"), &["changed: limits.players_max", "needs a restart: jobs.threads"]);
    cy.expect_welcome(2);
}

#[test]
fn the_log_level_follows() {
    let site = Site::new("log.level = 'error'");
    let mut shard = site.serve();
    site.configure("log.level = 'info'");
    shard.signal("HUP");
    assert_mentions(&shard.await_log("reloaded the config"), &["log.level"]);
    site.configure("log.level = 'error'");
    site.admin(&shard, "reload");
    shard.stop();
    assert_eq!((shard.logged("is running").len(), shard.logged("stopp").len()), (0, 0));
}

#[test]
fn a_bad_file_changes_nothing_and_says_why() {
    let site = Site::new("");
    let shard = site.serve();
    let _ann = shard.join(0, "Ann");
    let good = "maps.0.players_max = 1\nlog.level = 'off'\ngame.dungeon.lifetime_secs = 1";
    for (bad, words) in [
        ("limits.maps_max = -1", "line 4: `limits.maps_max`"),
        ("limits.maps_max =", "line 4"),
        ("maps.plazza.tick = '1s'", "`maps.plazza`"),
        ("game.plaza.count = 'many'", "`game.plaza.count`"),
        ("game.dungon.x = 1", "no such section"),
        ("ws.listen = '0.0.0.0:0'", "not encrypted"),
    ] {
        site.configure(&format!("{good}\n{bad}"));
        let answer = Port(admin_address(&shard).port()).act("reload", "");
        assert!(answer.status == 409 && answer.body.contains(words), "{bad}: {answer:?}");
    }
    std::fs::remove_file(site.file()).unwrap();
    shard.signal("HUP");
    assert_mentions(&shard.await_log("cannot read"), &["nothing has changed"]);
    shard.join(0, "Bob");
    site.configure("");
    assert_eq!(site.admin(&shard, "reload"), "nothing has changed\n");
}
