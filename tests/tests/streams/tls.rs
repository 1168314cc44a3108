//! TLS: versions, the certificate's files, bursts of handshakes, and the guard against cleartext.

use crate::prelude::*;
use crate::site::{address_of, open};
use rustls::version::{TLS12, TLS13};
use std::fs;
use std::io::Write;

/// Why the lab does not start with `settings`.
#[track_caller]
fn refusal(settings: &[&str]) -> String {
    format!("{:#}", Lab::default().game().start(&quick(settings)).unwrap_err())
}

#[test]
fn both_versions_play() {
    let site = Site::lab(&[]);
    for (name, version) in [("old", &TLS12), ("new", &TLS13)] {
        site.open("tls").secure(&site.certificate.path, version).unwrap().enter(name).round_trip();
    }
}

#[test]
fn a_client_without_tls_or_with_a_broken_record_is_closed() {
    let site = Site::lab(&[]);
    let mut plain = site.open("tls");
    plain.send(login(0, "plain"));
    plain.expect_dismissal();
    site.await_failed_handshakes(1);

    let mut broken = site.join("tls", "broken");
    broken.socket.write_all(&[&[23, 3, 3, 0, 32][..], &[0; 32]].concat()).unwrap();
    await_events(&site.lab, "Player::on_leave broken", 1);
    site.server.await_empty();
}

#[test]
fn the_frames_before_a_broken_record_are_handled() {
    let site = Site::lab(&["maps.default.tick=200ms"]);
    let mut listener = site.join("tls", "listener");
    for version in [&TLS12, &TLS13] {
        let mut broken = site.open("tls").secure(&site.certificate.path, version).unwrap().enter("broken");
        // Both are read together, before the next tick.
        broken.send(Order::Say(Rest(b"last words")));
        broken.socket.write_all(&[&[23, 3, 3, 0, 32][..], &[0; 32]].concat()).unwrap();
        assert!(listener.body().unwrap().ends_with(b"last words"));
        site.server.await_stats("the leave", |stats| stats.players == 1);
    }
}

#[test]
fn a_new_pair_is_loaded_while_running_and_a_bad_one_keeps_the_old() {
    let (served, old, new) = (Certificate::new(), Certificate::new(), Certificate::new());
    let read = |it: &Certificate| [&it.path, &it.key_path].map(|path| fs::read_to_string(path).unwrap());
    let put =
        |chain: &str, key: &str| (fs::write(&served.path, chain).unwrap(), fs::write(&served.key_path, key).unwrap());
    let ([old_chain, old_key], [new_chain, new_key], [chain, key]) = (read(&old), read(&new), served.settings());
    put(&old_chain, &old_key);
    let shard = serve(LAB, &format!("--tls 127.0.0.1:0 --set {chain} --set {key}"));
    let trusting = |it: &Certificate| open(address_of(&shard, "tls"), None).secure(&it.path, &TLS13).ok();
    let mut player = trusting(&old).unwrap().enter("ann");

    let expect_old_until = |complaint| {
        wait_for(complaint, || {
            assert!(trusting(&old).is_some());
            std::thread::sleep(Duration::from_millis(50));
            shard.logged(complaint).pop().inspect(|line| assert_mentions(line, &["ERROR", "keeping the old"]))
        })
    };
    put(&new_chain[..new_chain.len() / 2], &old_key);
    expect_old_until("holds no certificate");
    put(&new_chain, &old_key);
    expect_old_until("is not a usable key");
    fs::remove_file(&served.key_path).unwrap();
    expect_old_until("cannot read");

    put(&new_chain, &new_key);
    wait_for("the new pair", || (std::thread::sleep(Duration::from_millis(50)), trusting(&new)).1);
    assert!(trusting(&old).is_none());
    player.round_trip();
}

#[test]
fn files_saved_on_windows_or_joined_into_one_are_read() {
    let certificate = Certificate::new();
    let both = [&certificate.key_path, &certificate.path].map(|path| fs::read_to_string(path).unwrap()).concat();
    fs::write(&certificate.key_path, format!("\u{FEFF}{}", both.replace('\n', "\r\n"))).unwrap();
    let [chain, key] = ["certificate", "key"].map(|it| format!("tls.{it}={}", certificate.key_path.display()));
    let site = Site::lab(&[&chain, &key]);
    site.open("tls").secure(&certificate.path, &TLS13).unwrap().enter("ann");
}

#[test]
fn a_bad_pair_stops_the_start_and_is_named() {
    let (one, other) = (Certificate::new(), Certificate::new());
    let missing = one.path.with_file_name("missing.pem");
    for (chain, key, cause) in [
        (&missing, &one.key_path, "missing.pem as PEM"),
        (&one.key_path, &one.key_path, "key.pem holds no certificate"),
        (&one.path, &one.path, "certificate.pem holds no private key"),
        (&one.path, &other.key_path, "key.pem is not a usable key"),
    ] {
        let (chain, key) = (format!("tls.certificate={}", chain.display()), format!("tls.key={}", key.display()));
        assert_mentions(&refusal(&["tls.listen=127.0.0.1:0", &chain, &key]), &[cause]);
    }
    assert_mentions(&refusal(&["tls.ws_listen=127.0.0.1:0"]), &["needs `tls.certificate`"]);
    assert_mentions(&refusal(&["tls.listen=127.0.0.1:0", &one.settings()[0]]), &["needs `tls.key`"]);
}

/// Holds up every handshake until the returned function is called, and gives the clients that it took to get there.
/// The key is read in the course of a handshake, so a pipe in its place does it.
fn hold_up_handshakes(site: &Site) -> (Vec<Client>, impl FnOnce()) {
    let key = site.certificate.key_path.clone();
    let (text, fifo) = (fs::read(&key).unwrap(), key.with_extension("fifo"));
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    fs::rename(&fifo, &key).unwrap();
    let path = key.clone();
    let (opening, mut burst) = (std::thread::spawn(move || fs::File::options().write(true).open(path)), Vec::new());
    wait_for("a handshake to be held up", || {
        burst.push(site.open("tls"));
        std::thread::sleep(Duration::from_millis(50));
        opening.is_finished().then_some(())
    });
    let release = move || {
        fs::write(&fifo, &text).and_then(|()| fs::rename(&fifo, key)).unwrap();
        opening.join().unwrap().unwrap().write_all(&text).unwrap();
    };
    (burst, release)
}

#[test]
fn players_go_on_however_long_a_burst_of_handshakes_takes() {
    let site = Site::lab(&["net.handshake_timeout=60s"]);
    let mut players = SCHEMES.map(|scheme| site.join(scheme, scheme));
    let (mut burst, release) = hold_up_handshakes(&site);
    burst.extend((0..100).map(|_| site.open("tls")));

    for _ in 0..10 {
        players.iter_mut().for_each(|player| player.send(Order::Pour(1, 5)));
        players.iter_mut().for_each(|player| player.expect_lines(1, 5));
    }
    release();
    let entered =
        burst.into_iter().enumerate().map(|(number, it)| site.secure("tls", it).enter(&format!("guest{number}")));
    assert!(entered.count() > 100);
}

#[test]
fn a_handshake_is_not_charged_for_the_time_that_the_shard_spends_on_others() {
    let site = Site::lab(&["net.handshake_timeout=4s"]);
    let mut player = site.join("tcp", "ann");
    let (mut burst, release) = hold_up_handshakes(&site);
    let held_since = Instant::now();
    while held_since.elapsed() < Duration::from_secs(4) {
        player.round_trip();
    }
    release();
    site.secure("tls", burst.remove(0)).enter("bob").round_trip();
}

/// The check comes before anything is bound, and what passes it fails at the next: the store's folder is missing.
#[test]
fn a_game_with_passwords_refuses_cleartext_beyond_loopback_unless_told() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let store = format!("store.url=sqlite:{}/file/store.db", folder.path().display());
    let refusal = |settings: &[&str]| {
        let config = quick(&[&[&*store], settings].concat());
        format!("{:#}", mapbound_cli::game(&config).unwrap().start(&config).unwrap_err())
    };
    for key in ["net.listen", "ws.listen", "enet.listen"] {
        let refused = refusal(&[&format!("{key}=127.0.0.1:0,0.0.0.0:0")]);
        assert_mentions(&refused, &[key, "0.0.0.0:0", "not encrypted", "net.allow_cleartext"]);
    }
    for passing in [&["ws.listen=0.0.0.0:0", "net.allow_cleartext=true"][..], &["tls.ws_listen=0.0.0.0:0"]] {
        assert_mentions(&refusal(passing), &["store.db"]);
    }
}
