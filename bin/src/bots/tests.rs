//! The `broadcast` scenario against a small plaza server that misbehaves on demand.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use mapbound::client::Client;
use mapbound::client::bot::clap::{Args, Command, FromArgMatches};
use mapbound::client::bot::{Plan, Report, SetupError, Swarm, Verdict};
use mapbound::protocol::{self, Rest, frame};

use super::{Broadcast, BroadcastFlags};
use crate::messages::{Reply, Request};

const PLAYERS: usize = 8;
/// The player, and the place in its stream, that a fault strikes.
const VICTIM: usize = 5;
const STRUCK: usize = 7;
const STALL: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Lose,
    Repeat,
    Reorder,
    Corrupt,
    Stall,
    GoSilent,
    EchoAnnouncements,
}

struct Player {
    socket: TcpStream,
    map: i32,
    deliveries: usize,
    held: Vec<u8>,
}

struct Plaza {
    fault: Fault,
    players: Vec<Player>,
    names: HashSet<String>,
}

impl Plaza {
    fn log_in(&mut self, mut socket: TcpStream, map: i32, name: &str) -> usize {
        let number = self.players.len();
        let reply = match map {
            _ if !self.names.insert(name.to_owned()) => Reply::Refused("name taken".into()),
            0..4 => Reply::Welcome { number: number as i32, map },
            _ => Reply::Refused("no such map".into()),
        };
        _ = socket.write_all(&framed(reply));
        self.players.push(Player { socket, map, deliveries: 0, held: Vec::new() });
        number
    }

    fn broadcast(&mut self, from: usize, text: Rest<'_>, except_sender: bool) {
        let (map, skip) = (self.players[from].map, except_sender && self.fault != Fault::EchoAnnouncements);
        for (number, player) in self.players.iter_mut().enumerate() {
            if player.map == map && !(skip && number == from) {
                let fault = if number == VICTIM { self.fault } else { Fault::None };
                player.deliver(framed(Reply::Said { from: from as i32, text: Rest(text.0) }), fault);
            }
        }
    }
}

impl Player {
    fn deliver(&mut self, mut frame: Vec<u8>, fault: Fault) {
        self.deliveries += 1;
        frame.append(&mut self.held);
        match (fault, self.deliveries) {
            (Fault::Lose, STRUCK) | (Fault::GoSilent, STRUCK..) => return,
            (Fault::Reorder, STRUCK) => return self.held = frame,
            (Fault::Repeat, STRUCK) => frame.extend_from_within(..),
            (Fault::Corrupt, STRUCK) => *frame.last_mut().unwrap() ^= 1,
            (Fault::Stall, STRUCK) => thread::sleep(STALL),
            _ => {}
        }
        _ = self.socket.write_all(&frame);
    }
}

fn framed(reply: Reply<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::write(&mut bytes, reply).unwrap();
    bytes
}

fn converse(mut socket: TcpStream, plaza: &Mutex<Plaza>) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let mut me = 0;
    loop {
        let mut header = [0; frame::HEADER_BYTES];
        socket.read_exact(&mut header)?;
        let mut body = vec![0; u32::from_be_bytes(header) as usize];
        socket.read_exact(&mut body)?;
        let mut plaza = plaza.lock().unwrap();
        match protocol::decode(&body) {
            Ok(Request::Login { map, name, .. }) => me = plaza.log_in(socket.try_clone()?, map, &name),
            Ok(Request::Say(text)) => plaza.broadcast(me, text, false),
            Ok(Request::Announce(text)) => plaza.broadcast(me, text, true),
            other => assert!(body.is_empty(), "unexpected {other:?}"),
        }
    }
}

fn serve(fault: Fault) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let plaza = Arc::new(Mutex::new(Plaza { fault, players: Vec::new(), names: HashSet::new() }));
    thread::spawn(move || {
        for socket in listener.incoming() {
            let plaza = Arc::clone(&plaza);
            thread::spawn(move || converse(socket.unwrap(), &plaza));
        }
    });
    address
}

fn swarm(address: SocketAddr, flags: &str) -> Result<Swarm<Broadcast>, SetupError> {
    let command = BroadcastFlags::augment_args(Command::new("broadcast").no_binary_name(true));
    let flags = BroadcastFlags::from_arg_matches(&command.try_get_matches_from(flags.split_whitespace())?)?;
    let mut plan = Plan::new(address, PLAYERS);
    plan.timeout = Duration::from_secs(3);
    Swarm::new(plan, flags)
}

/// Each bot sends 10 messages on one of two maps.
fn run(address: SocketAddr, flags: &str) -> Report {
    swarm(address, &format!("--maps 2 --rate 50 {flags}")).unwrap().run(Duration::from_millis(200)).unwrap()
}

fn failed(report: &Report) -> Vec<&'static str> {
    let failed: Vec<_> = report.checks.iter().filter(|check| check.verdict == Verdict::Failed).collect();
    assert_eq!(report.passed, failed.is_empty(), "{report}");
    failed.iter().map(|check| check.name).collect()
}

#[test]
fn a_faithful_server_passes_with_every_message_counted_and_timed() {
    for (flags, listeners) in [("", 4), ("--except-sender", 3), ("--first-map 2 --payload 60000", 4)] {
        let report = run(serve(Fault::None), flags);
        assert!(report.passed, "{report}");
        assert_eq!((report.sent, report.received), (80, 80 * listeners));
        assert_eq!(report.latency_ms.unwrap().samples, 80);
    }
}

#[test]
fn a_lost_or_altered_message_fails_the_loss_check() {
    assert_eq!(failed(&run(serve(Fault::Lose), "")), ["drain", "loss"]);
    assert_eq!(failed(&run(serve(Fault::Corrupt), "--except-sender")), ["drain", "loss"]);
}

#[test]
fn a_repeated_message_or_an_unwanted_echo_fails_the_duplication_check() {
    assert_eq!(failed(&run(serve(Fault::Repeat), "")), ["duplication"]);
    assert_eq!(failed(&run(serve(Fault::EchoAnnouncements), "--except-sender")), ["duplication"]);
}

#[test]
fn one_swap_for_one_bot_fails_the_order_check() {
    assert_eq!(failed(&run(serve(Fault::Reorder), "")), ["order"]);
}

#[test]
fn a_stall_shows_in_the_latency_and_slows_no_sender() {
    let report = run(serve(Fault::Stall), "");
    assert!(report.passed, "{report}");
    assert_eq!(report.sent, 80);
    // The stall begins early and outlasts the schedule, so most messages must have waited for it.
    assert!(report.latency_ms.unwrap().p50 > STALL.as_secs_f64() * 1e3 - 200.0, "{report}");
}

#[test]
fn a_stall_that_never_ends_fails_the_drain() {
    assert_eq!(failed(&run(serve(Fault::GoSilent), "")), ["drain", "loss"]);
}

#[test]
fn a_refusal_fails_the_run_with_the_servers_reason() {
    let report = run(serve(Fault::None), "--first-map 3");
    assert_eq!(failed(&report), ["logins"]);
    assert!(report.to_string().contains("no such map"), "{report}");
}

#[test]
fn another_run_and_a_stranger_who_repeats_the_bots_are_ignored() {
    let address = serve(Fault::None);
    let mut parrot = Client::connect(address).unwrap();
    parrot.send(Request::Login { map: 0, name: "parrot".into(), password: None }).unwrap();
    assert_eq!(parrot.recv::<Reply>().unwrap(), Reply::Welcome { number: 0, map: 0 });
    let runs = [(); 2].map(|()| thread::spawn(move || run(address, "")));
    while !runs.iter().all(|run| run.is_finished()) {
        if let Some(Reply::Said { from: 1.., text }) = parrot.try_recv().unwrap() {
            let text = text.0.to_vec();
            parrot.send(Request::Say(Rest(&text))).unwrap();
            parrot.send(Request::Say(Rest(b"hi"))).unwrap();
        }
        thread::yield_now();
    }
    for report in runs.map(|run| run.join().unwrap()) {
        assert!(report.passed && report.counters["ignored"] > 0, "{report}");
    }
}

#[test]
fn flags_that_make_no_sense_are_named() {
    let address = serve(Fault::None);
    let nonsense = ["--rate 0", "--rate=-1", "--rate nan", "--rate inf", "--maps 0", "--payload 11", "--payload 65535"];
    for flags in nonsense.into_iter().chain(["--first-map 2147483647", "--except-sender --maps 8"]) {
        let error = swarm(address, flags).err().expect(flags).to_string();
        assert!(error.contains(flags.split([' ', '=']).next().unwrap()), "{flags}: {error}");
    }
}
