//! Which ports `serve` opens, and which it refuses to.

use crate::support::*;
use crate::wire::*;
use std::net::{SocketAddr, TcpListener};

pub fn linda_address(process: &Process) -> SocketAddr {
    let printed = || process.stdout().lines().find_map(|line| line.strip_prefix("listening on linda://")?.parse().ok());
    wait_for("the shard to print its Linda address", printed)
}

/// The schemes of the listeners that `serve` opens with these flags and this config file.
fn opened(flags: &str, variables: &[(&str, &str)], file: &str) -> Vec<String> {
    // The store is made beside the config.
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("shard.toml");
    std::fs::write(&config, file).unwrap();
    let mut serve = command(DEMO, &format!("serve {flags} --config"));
    let mut process = Process::spawn(serve.arg(config).envs(variables.iter().copied()));
    process.await_log("the shard is running");
    process.stop();
    let scheme = |line: &str| Some(line.strip_prefix("listening on ")?.split_once("://127.0.0.1:")?.0.to_owned());
    process.stdout().lines().map(|line| scheme(line).unwrap()).collect()
}

#[test]
fn a_listener_flag_opens_only_the_listeners_named() {
    let (game, both) = ("net.listen = '127.0.0.1:0'", "net.listen = '127.0.0.1:0'\nlinda.listen = '127.0.0.1:0'");
    assert_eq!(opened("", &[], game), ["tcp"], "the Linda port is off by default");
    assert_eq!(opened("", &[], both), ["tcp", "linda"]);
    assert_eq!(opened("--listen 127.0.0.1:0", &[], both), ["tcp"]);
    assert_eq!(opened("--linda 127.0.0.1:0", &[], both), ["linda"]);
    assert_eq!(opened("", &[("MAPBOUND_LINDA", "127.0.0.1:0")], both), ["linda"]);
    assert_eq!(opened("--set linda.listen=127.0.0.1:0", &[], game), ["tcp", "linda"]);
    assert_eq!(
        opened("--linda 127.0.0.1:0 --listen 127.0.0.1:0 --linda 127.0.0.1:0", &[], game),
        ["tcp", "linda", "linda"]
    );
}

/// The first address is taken, so even a start that gets past the check ends before it could bind the second.
#[test]
fn an_address_beyond_loopback_needs_a_secret() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap();
    for open in ["0.0.0.0:0", "[::]:0"] {
        let failure = |secret| {
            let mut serve = command(DEMO, &format!("serve --linda {taken} --linda {open}"));
            let mut process = Process::spawn(serve.env("LINDA_SECRET", secret));
            assert_eq!((process.wait(), process.stdout()), (1, String::new()));
            process.log()
        };
        assert_mentions(&failure(""), &["--linda", open, "needs a secret", "LINDA_SECRET"]);
        assert_mentions(&failure("sesame"), &[&format!("cannot listen on {taken}")]);
    }
}

#[test]
fn the_log_of_a_close_names_the_linda_setting() {
    let process = serve(DEMO, "--linda 127.0.0.1:0");
    let mut ann = Peer::connect(linda_address(&process));
    ann.write(&(2u32 << 20).to_be_bytes());
    ann.expect_last_words("too long");
    assert_mentions(&process.await_log("bad_frame"), &["linda.frame_bytes_max"]);
}
