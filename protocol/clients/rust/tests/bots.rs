//! The bot engine against plain sockets.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use mapbound_client::bot::{Context, Plan, Report, Scenario, SetupError, Stamp, Swarm, Tally, Verdict, clap};
use mapbound_client::protocol::Rest;

const PERIOD: Duration = Duration::from_millis(20);
const LENGTH: Duration = Duration::from_millis(100);
const BEATS: u64 = 5;

#[derive(Default, clap::Args)]
struct Script {
    padding_bytes: usize,
    /// How long the first beat blocks the swarm's thread.
    hiccup_ms: u64,
}

/// Logs in with one message, sends another on each beat, and expects each of them back.
struct Echo {
    padding: Vec<u8>,
    hiccup: Duration,
}

#[derive(Default)]
struct Bot {
    logged_in: bool,
    owed: u64,
}

impl Scenario for Echo {
    const ABOUT: &'static str = "Echoes";
    const CHECKS: &'static [&'static str] = &["intact"];
    type Flags = Script;
    type Bot = Bot;
    type Message<'a> = (Stamp, Rest<'a>);

    fn new(script: Script, _: &Plan) -> Result<Self, SetupError> {
        let padding = (0..script.padding_bytes).map(|position| (position % 251) as u8).collect();
        Ok(Self { padding, hiccup: Duration::from_millis(script.hiccup_ms) })
    }

    fn period(&self) -> Duration {
        PERIOD
    }

    fn on_connect(&mut self, _: &mut Bot, cx: &mut Context<'_>) {
        cx.send(cx.stamp());
    }

    fn on_message(&mut self, bot: &mut Bot, (stamp, Rest(padding)): Self::Message<'_>, cx: &mut Context<'_>) {
        if padding == b"no" {
            cx.give_up("turned away");
        } else if !std::mem::replace(&mut bot.logged_in, true) {
            cx.logged_in();
        } else if padding == self.padding {
            bot.owed -= 1;
            cx.record_latency(stamp);
        } else {
            cx.fail("intact", "wrong padding");
        }
    }

    fn on_beat(&mut self, bot: &mut Bot, cx: &mut Context<'_>) {
        thread::sleep(std::mem::take(&mut self.hiccup));
        bot.owed += 1;
        cx.send((cx.stamp(), Rest(&self.padding)));
    }

    fn is_drained(&self, bots: &[Bot]) -> bool {
        bots.iter().all(|bot| bot.owed == 0)
    }

    fn on_finish(&mut self, bots: &[Bot], tally: &mut Tally) {
        tally.count("owed", bots.iter().map(|bot| bot.owed).sum());
    }
}

type Handler = fn(&mut TcpStream) -> io::Result<()>;

/// Runs `handle` on a thread for each connection, and plans for `players` bots to go there.
fn serve_on(address: &str, players: usize, handle: Handler) -> Plan {
    let listener = TcpListener::bind(address).unwrap();
    let mut plan = Plan::new(listener.local_addr().unwrap(), players);
    plan.logins_at_once = 100;
    thread::spawn(move || {
        for socket in listener.incoming() {
            thread::spawn(move || handle(&mut socket?));
        }
    });
    plan
}

fn serve(players: usize, handle: Handler) -> Plan {
    serve_on("127.0.0.1:0", players, handle)
}

fn impatient(mut plan: Plan) -> Plan {
    plan.timeout = Duration::from_millis(500);
    plan
}

fn read_login(socket: &mut TcpStream) -> io::Result<[u8; 8]> {
    let mut login = [0; 8];
    socket.read_exact(&mut login).map(|()| login)
}

fn admit(socket: &mut TcpStream) -> io::Result<()> {
    read_login(socket).and_then(|login| socket.write_all(&login))
}

fn echo(socket: &mut TcpStream) -> io::Result<()> {
    io::copy(&mut &*socket, &mut &*socket).map(drop)
}

fn ignore(socket: &mut TcpStream) -> io::Result<()> {
    io::copy(socket, &mut io::sink()).map(drop)
}

fn run(plan: Plan, script: Script) -> Report {
    Swarm::<Echo>::new(plan, script).unwrap().run(LENGTH).unwrap()
}

#[track_caller]
fn assert_fails(plan: Plan, check: &str, cause: &str) -> Report {
    let report = run(plan, Script::default());
    let failed = report.checks.iter().find(|check| check.verdict == Verdict::Failed).expect("a failed check");
    assert!(!report.passed && failed.name == check && failed.cause.as_ref().unwrap().contains(cause), "{report}");
    report
}

#[test]
fn every_beat_is_sent_answered_and_timed_over_ipv4_and_ipv6() {
    for address in ["127.0.0.1:0", "[::1]:0"] {
        let report = run(serve_on(address, 300, echo), Script::default());
        let messages = 300 * BEATS;
        assert!(report.passed, "{report}");
        assert_eq!((report.logins, report.sent, report.received), (300, messages, messages));
        assert_eq!((report.latency_ms.unwrap().samples, report.counters["owed"]), (messages, 0));
    }
}

#[test]
fn messages_larger_than_every_buffer_survive_partial_writes_and_reads() {
    let report = run(serve(1, echo), Script { padding_bytes: 8 << 20, ..Script::default() });
    assert!(report.passed && report.received == BEATS, "{report}");
}

#[test]
fn frames_that_arrive_byte_by_byte_are_joined() {
    let trickle: Handler = |socket| {
        socket.set_nodelay(true)?;
        loop {
            let mut byte = [0];
            socket.read_exact(&mut byte).and_then(|()| socket.write_all(&byte))?;
            thread::sleep(Duration::from_millis(1));
        }
    };
    let report = run(serve(2, trickle), Script { padding_bytes: 3, ..Script::default() });
    assert!(report.passed && report.received == 2 * BEATS, "{report}");
}

#[test]
fn a_stall_of_the_bot_itself_counts_as_latency_and_as_lateness() {
    let report = run(serve(2, echo), Script { hiccup_ms: 400, ..Script::default() });
    assert!(report.passed && report.sent == 2 * BEATS, "{report}");
    // Every beat was due in the first 100 ms, and none left before 400.
    assert!(report.latency_ms.unwrap().p50 >= 300.0 && report.lateness_ms.unwrap().p50 >= 300.0, "{report}");
}

#[test]
fn logins_in_flight_are_bounded() {
    static WAITING: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let mut plan = serve(30, |socket| {
        let login = read_login(socket)?;
        MOST.fetch_max(WAITING.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(20));
        WAITING.fetch_sub(1, SeqCst);
        socket.write_all(&login).and_then(|()| echo(socket))
    });
    plan.logins_at_once = 3;
    assert!(run(plan, Script::default()).passed);
    assert!((1..=3).contains(&MOST.load(SeqCst)));
}

#[test]
fn waiting_bots_send_keep_alives() {
    let mut plan = serve(3, |socket| {
        let login = read_login(socket)?;
        assert_eq!(read_login(socket)?, [0; 8]);
        socket.write_all(&login).and_then(|()| ignore(socket))
    });
    plan.keep_alive = Duration::from_millis(10);
    let report = Swarm::<Echo>::new(plan, Script::default()).unwrap().run(Duration::ZERO).unwrap();
    assert!(report.passed && report.logins == 3, "{report}");
}

#[test]
fn a_login_that_goes_wrong_fails_the_run_with_its_cause() {
    let turn_away: Handler = |socket| socket.write_all(b"\0\0\0\x06timeno");
    assert_fails(serve(3, turn_away), "logins", "turned away");
    assert_fails(serve(3, |socket| read_login(socket).map(drop)), "logins", "closed the connection");
    assert_fails(serve(3, |socket| socket.write_all(b"HTTP/1.1 400")), "logins", "malformed frame");
    assert_fails(serve(3, |socket| socket.write_all(b"\0\0\0\x01?")), "logins", "malformed message");
    let report = assert_fails(impatient(serve(3, ignore)), "logins", "not logged in within 500ms");
    assert_eq!(report.checks.last().unwrap().verdict, Verdict::Unfinished);
}

#[test]
fn a_refused_connection_fails_the_run_with_the_address() {
    // The client's end of a live connection: a port that is ours, and on which nothing listens.
    let holder = TcpStream::connect(serve(1, ignore).address.socket()).unwrap();
    let address = holder.local_addr().unwrap();
    assert_fails(Plan::new(address, 3), "logins", &format!("{address}: cannot connect"));
}

#[test]
fn a_close_during_play_fails_the_run() {
    let plan = serve(1, |socket| admit(socket).and_then(|()| admit(socket)));
    assert_fails(plan, "connections", "closed the connection");
}

#[test]
fn answers_that_never_come_fail_the_drain() {
    let plan = impatient(serve(3, |socket| admit(socket).and_then(|()| ignore(socket))));
    assert_eq!(assert_fails(plan, "drain", "had not arrived").counters["owed"], 3 * BEATS);
}

#[test]
fn a_server_that_stops_reading_cannot_fill_the_bots_memory() {
    let mut plan = serve(32, |socket| {
        admit(socket)?;
        loop {
            thread::park();
        }
    });
    plan.timeout = Duration::from_secs(60);
    let report = Swarm::<Echo>::new(plan, Script { padding_bytes: 1 << 20, ..Script::default() }).unwrap();
    let report = report.run(PERIOD * 100).unwrap();
    assert!(report.to_string().contains("the server is not reading"), "{report}");
}

#[test]
fn an_endless_run_outlives_a_lost_bot() {
    static ACCEPTED: AtomicUsize = AtomicUsize::new(0);
    static BEATEN: AtomicUsize = AtomicUsize::new(0);
    let plan = serve(2, |socket| {
        let survivor = ACCEPTED.fetch_add(1, SeqCst) > 0;
        while survivor && admit(socket).is_ok() {
            BEATEN.fetch_add(1, SeqCst);
        }
        Ok(())
    });
    let (mut turns, mut failures) = (0..1000, 0);
    let swarm = Swarm::<Echo>::new(plan, Script::default()).unwrap();
    let outcome = swarm.run_while(|checks| {
        failures = checks.iter().map(|check| check.failures).sum();
        BEATEN.load(SeqCst) < 10 && turns.next().is_some()
    });
    assert!(outcome.is_ok() && BEATEN.load(SeqCst) >= 10);
    assert_eq!(failures, 1);
}

#[test]
fn more_bots_than_descriptors_is_refused_before_any_connects() {
    let error = Swarm::<Echo>::new(serve(usize::MAX / 2, ignore), Script::default()).err().unwrap().to_string();
    assert!(error.contains("file descriptors") && error.contains("ulimit"), "{error}");
}
