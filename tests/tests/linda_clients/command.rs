//! `linda out|in|rd|watch`, in a game's binary.

use crate::support::{CHAT, DEMO, command};
use crate::*;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

impl Space {
    fn command(&self, line: &str) -> Command {
        let mut command = command(DEMO, &format!("linda {line} --connect {}", self.address));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    fn feed(&self, line: &str, input: &[u8]) -> Child {
        let mut child = self.spawn(line);
        child.stdin.take().unwrap().write_all(input).unwrap();
        child
    }
}

/// Checks that it exits with this status and output, and says nothing else.
#[track_caller]
fn assert_ends(child: Child, status: i32, stdout: &[u8]) {
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(status), ""));
    assert!(output.stdout == stdout, "it printed {:.200}", output.stdout.escape_ascii().to_string());
}

#[track_caller]
fn assert_complains(child: Child, status: i32, parts: &[&str]) {
    let output = child.wait_with_output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stderr), parts);
    assert_eq!((output.status.code(), output.stdout), (Some(status), vec![]));
}

#[test]
fn any_bytes_pass_from_standard_input_to_standard_output() {
    let space = Space::start(&[]);
    for bytes in [(0..=255).cycle().take(1_000_000).collect(), b"line\n".to_vec(), vec![]] {
        assert_ends(space.feed("out 1", &bytes), 0, b"");
        assert_ends(space.spawn("rd 1"), 0, &bytes);
        assert_ends(space.spawn("in 1"), 0, &bytes);
    }
}

#[test]
fn no_tuple_in_time_is_status_3() {
    let space = Space::start(&[]);
    for line in ["in 1 --timeout 0", "in 1 --timeout 0.01", "rd 1 --timeout 10ms", "watch 1 --timeout 10ms"] {
        assert_ends(space.spawn(line), 3, b"");
    }
}

#[test]
fn in_and_rd_next_wait_for_a_writer() {
    let space = Space::start(&[]);
    let (taker, reader) = (space.spawn("in 1"), space.spawn("rd 1 --next"));
    space.await_waiters(2);
    assert_ends(space.spawn("out 1 -5"), 0, b"");
    assert_ends(taker, 0, b"-5");
    assert_ends(reader, 0, b"-5");
    assert_ends(space.spawn("out 1 stored"), 0, b"");
    assert_ends(space.spawn("rd 1 --next --timeout 0"), 3, b"");
}

#[test]
fn out_can_replace_and_expire() {
    let space = Space::start(&[]);
    for line in ["out 1 old", "out 1 new --replace --lifetime 1h", "out 2 brief --lifetime 1ms"] {
        assert_ends(space.spawn(line), 0, b"");
    }
    space.server.await_stats("the expiry", |stats| stats.tuples == 1);
    assert_ends(space.spawn("in 1"), 0, b"new");
}

#[test]
fn watch_misses_nothing_of_a_burst_in_any_format() {
    let space = Space::start(&[]);
    let [line, hex, frame] =
        ["line", "hex", "frame"].map(|it| space.spawn(&format!("watch 1 --count 5000 --format {it}")));
    space.await_waiters(3);
    let (mut client, tuples) = (space.client(), (0..5000_u16).map(u16::to_be_bytes));
    tuples.clone().for_each(|tuple| _ = client.out(1, &tuple).unwrap());
    settle(&mut client);
    assert_ends(line, 0, &tuples.clone().flat_map(|[a, b]| [a, b, b'\n']).collect::<Vec<_>>());
    assert_ends(hex, 0, tuples.clone().map(|[a, b]| format!("{a:02x}{b:02x}\n")).collect::<String>().as_bytes());
    assert_ends(frame, 0, &tuples.flat_map(|[a, b]| [0, 0, 0, 2, a, b]).collect::<Vec<_>>());
}

#[test]
fn watch_prints_each_tuple_at_once_and_fails_when_the_server_goes() {
    let space = Space::start(&[]);
    let mut watch = space.spawn("watch 1 --timeout 20");
    space.await_waiters(1);
    space.blocking().out(1, b"a").unwrap();
    let mut line = [0; 2];
    watch.stdout.as_mut().unwrap().read_exact(&mut line).unwrap();
    assert_eq!(&line, b"a\n");
    drop(space);
    assert_complains(watch, 1, &["has ended"]);
}

#[test]
fn a_closed_pipe_is_quiet_and_in_puts_its_tuple_back() {
    let space = Space::start(&[]);
    let mut children = ["in 1", "rd 1", "watch 1"].map(|line| space.spawn(line));
    children.iter_mut().for_each(|child| child.stdout = None);
    space.await_waiters(3);
    space.blocking().out(1, b"unread").unwrap();
    children.into_iter().for_each(|child| assert_ends(child, 0, b""));
    assert_eq!(space.blocking().take(1, NOW), tuple("unread"));
}

#[test]
fn each_failure_has_its_status_and_names_its_cause() {
    let space = Space::start(&["linda.tuple_bytes_max=4"]);
    assert_complains(space.spawn("out 1 12345"), 4, &["refused", "tuple_bytes_max"]);
    assert_complains(space.spawn("out 65535 x"), 4, &["refused", "65534"]);
    assert_complains(space.spawn("watch 65535"), 4, &["refused", "65534"]);
    assert_complains(space.feed("out 1", &vec![0; 2 << 20]), 1, &["has ended", "too long"]);
    assert_complains(space.feed("out 1", &vec![0; (16 << 20) + 1]), 1, &["standard input is over"]);
    assert_complains(space.spawn("in 65536"), 2, &["65536"]);
    assert_complains(space.spawn("in 1 --timeout soon"), 2, &["250ms"]);
}

#[test]
fn the_secret_comes_from_the_environment_alone() {
    let space = Space::start(&["linda.secret=sesame"]);
    let with = |secret| space.command("out 1 x").env("LINDA_SECRET", secret).spawn().unwrap();
    assert_ends(with("sesame"), 0, b"");
    assert_complains(with("wrong"), 1, &["cannot connect", "secret"]);
    assert_complains(space.spawn("out 1 x"), 1, &["cannot connect", "secret"]);
    assert_complains(space.spawn("out 1 x --secret sesame"), 2, &["--secret"]);
}

#[test]
fn every_game_has_the_command() {
    let space = Space::start(&[]);
    assert!(command(CHAT, &format!("linda --connect {} out 1 hi", space.address)).status().unwrap().success());
    assert_eq!(space.blocking().take(1, NOW), tuple("hi"));
}
