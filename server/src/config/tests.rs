use super::*;
use std::time::Duration;

#[derive(Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
struct Arena {
    rounds: u32,
    prizes: BTreeMap<String, u32>,
}

fn error(text: &str) -> String {
    Config::parse_file(text, "shard.toml").and_then(|config| config.section::<Arena>("arena")).unwrap_err().to_string()
}

#[test]
fn an_error_names_the_file_line_and_key() {
    for (text, start) in [
        ("[net]\n\nidle_timeout = 5", "shard.toml line 3: `net.idle_timeout`: expected a time"),
        ("[net]\nflush_interval = '0s'", "shard.toml line 2: `net.flush_interval`: expected a time"),
        ("[net]\nlisten = ['7000']", "shard.toml line 2: `net.listen`: \"7000\" is not an address"),
        ("\n[limits]\nframes = 1", "shard.toml line 3: `limits.frames`: unknown field"),
        ("\n[limts]\nframes = 1", "shard.toml line 2: `limts`: unknown field"),
        ("shard.scene_threads = 0", "shard.toml line 1: `shard.scene_threads`: expected a whole number from 1"),
        ("[maps.3]\ntick = 'soon'", "shard.toml line 2: `maps.3.tick`: expected a time"),
        ("[log]\nlevel = 'inf'", "shard.toml line 2: `log.level`: expected off, error"),
        ("[log]\nlevel = ''", "shard.toml line 2: `log.level`: expected off, error"),
        ("[game.arena]\nround = 1", "shard.toml line 2: `game.arena.round`: there is no such setting"),
        ("[game.arena]\n\nrounds = -1", "shard.toml line 3: `game.arena.rounds`: invalid value"),
        ("[login]\nTHREADS = 1\nthreads = 2", "shard.toml line 3: `login.threads`: is set twice"),
        ("[net]\nlisten = ", "shard.toml line 2: `listen`: "),
    ] {
        assert!(error(text).starts_with(start), "{text:?} gave {}", error(text));
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_or_typed() {
    let clean = Config::parse("[net]\nidle_timeout = '9s'\n[log]\nformat = 'json'\nlevel = 'warn'\n").unwrap();
    let typed = "\u{feff}[NET]\r\nIdle_Timeout = '9 s'\r\n[Log]\r\nformat = 'JSON'\r\nlevel = 'WARN'";
    assert_eq!(Config::parse(typed).unwrap().settings, clean.settings);
    assert_eq!(clean.settings.net.idle_timeout, Duration::from_secs(9));
}

#[test]
fn a_games_own_keys_keep_their_case() {
    let config = Config::parse("[Game.Arena.prizes]\nGold = 1\ngold = 2").unwrap();
    assert_eq!(config.section::<Arena>("arena").unwrap().prizes, [("Gold".into(), 1), ("gold".into(), 2)].into());
}

#[test]
fn a_bad_override_names_its_source_and_changes_nothing() {
    let mut config = Config::parse("[login]\nthreads = 3").unwrap();
    let error = config.set_from("MAPBOUND_LOGIN__THREADS", "login.threads", "many").unwrap_err();
    assert!(error.to_string().starts_with("MAPBOUND_LOGIN__THREADS: `login.threads`"), "{error}");
    assert_eq!(config.settings.login.threads, 3);
    config.set("login.threads", "4").unwrap();
    assert_eq!(config.settings.login.threads, 4);
}

#[test]
fn a_section_that_nothing_reads_is_refused() {
    let config = Config::parse("[game.arna]\nrounds = 1").unwrap();
    assert_eq!(config.section::<Arena>("arena").unwrap(), Arena::default());
    let error = config.check_used(|_| true).unwrap_err().to_string();
    assert_eq!(error, r#"the config line 1: `game.arna`: the game has no such section; it reads ["arena"]"#);
}

#[test]
fn a_reload_changes_nothing_of_the_cluster() {
    let old = "cluster = { shard = 'a', nats = 'nats://x@a' }\nmaps = { 1.shard = 'a', 2.shard = 'a' }";
    let new = "cluster = { shard = 'b', nats = 'nats://y@a' }\nstore.lease = '3s'\n\
               maps = { 1 = { shard = 'b', tick = '1s' }, 3.shard = 'b' }";
    let reload = Config::parse(old).unwrap().plan_reload(&Config::parse(new).unwrap()).unwrap();
    assert_eq!(reload.outcome.changed, ["maps.1.tick"]);
    let fixed = ["cluster.nats", "cluster.shard", "maps.1.shard", "maps.2.shard", "maps.3.shard", "store.lease"];
    assert_eq!(reload.outcome.need_restart, fixed);
}
