//! Reads control frames, both alone and in a session with a shard that drops and resumes at any byte.
//!
//! While the client keeps the rules of `docs/resume.md`, each of its messages comes back once and in order, whatever
//! strangers send. Once it has broken them, the shard must still stay within bounds and let go of it.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mapbound::testing::{Client, Sim};
use mapbound_fuzz::{bounded, control_framed, framed, shard, some_bytes};
use mapbound_protocol::control::{Control, LOOSE, Token, VERSION};
use mapbound_protocol::{decode, frame};
use std::time::Duration;

const STEPS_MAX: usize = 100;

/// The first byte of a message tells how it was sent.
const COUNTED: u8 = b'c';
const UNCOUNTED: u8 = b'u';

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read(input);
    bounded(shard::HELD_BYTES_MAX, || _ = play(&mut Unstructured::new(input)));
});

fn read(body: &[u8]) {
    let Ok(control) = bounded(4096 + 64 * body.len(), || decode::<Control>(body)) else { return };
    let frame = control.frame();
    let (written, after) = frame::split_any(&frame, body.len()).expect("it has not grown").expect("it is whole");
    assert!(frame::is_control(&frame) && after.is_empty());
    assert_eq!(decode(written), Ok(control));
    assert!(decode::<Control>(&body[..body.len() - 1]).is_err());
}

fn play(input: &mut Unstructured) -> Result<()> {
    let mut session = Session::new(shard::start(input.arbitrary()?, false));
    if input.ratio(7, 8)? {
        session.say(&[COUNTED]);
        session.exchange(200);
    }
    for _ in 0..STEPS_MAX {
        if input.is_empty() {
            break;
        }
        session.step(input)?;
    }
    session.finish();
    Ok(())
}

/// One connection, with the bytes that are on their way in each direction.
struct Link {
    client: Client,
    up: Vec<u8>,
    down: Vec<u8>,
    /// It has asked to resume, and has had no answer.
    asking: bool,
}

struct Session {
    sim: Sim,
    link: Link,
    others: Vec<Client>,
    token: Option<Token>,
    /// Every counted frame, and how much of that has come back.
    said: Vec<u8>,
    echoed: usize,
    received: u64,
    keeps_rules: bool,
}

impl Session {
    fn new(mut sim: Sim) -> Self {
        let up = Control::Hello { version: VERSION, resumable: true }.frame();
        let link = Link { client: sim.connect(), up, down: Vec::new(), asking: false };
        let (others, token, said, echoed, received) = Default::default();
        Self { sim, link, others, token, said, echoed, received, keeps_rules: true }
    }

    fn step(&mut self, input: &mut Unstructured) -> Result<()> {
        match input.int_in_range(0..=15u8)? {
            0..=2 => self.say(&message(COUNTED, input)?),
            3 => self.send(&control_framed(&[&[LOOSE][..], &framed(&message(UNCOUNTED, input)?)].concat())),
            4 => self.send(&Control::Ack(vec![self.received]).frame()),
            5 => self.send(input.choose(&[Control::Ping(7).frame(), frame::KEEP_ALIVE.to_vec()])?),
            6 => self.carry(input.int_in_range(1..=255)?),
            7 => self.hear(input.int_in_range(1..=255)?),
            8 => shard::run_for(&mut self.sim, *input.choose(&[0, 1, 10, 100, 300, 1_100, 3_100])?),
            9..=11 => self.exchange(input.int_in_range(0..=255)?),
            12 => self.sim.disconnect(self.link.client),
            13 => self.resume(self.received),
            14 => self.intrude(input)?,
            _ => self.break_rules(input)?,
        }
        Ok(())
    }

    fn say(&mut self, message: &[u8]) {
        self.said.extend(framed(message));
        self.send(&framed(message));
    }

    fn send(&mut self, frame: &[u8]) {
        if !self.link.asking {
            self.link.up.extend(frame);
        }
    }

    /// Lets up to `count` bytes reach the shard.
    fn carry(&mut self, count: usize) {
        let Link { client, up, .. } = &mut self.link;
        self.sim.send_bytes(*client, up.drain(..count.min(up.len())).as_slice());
    }

    /// Handles the whole frames within the next `count` bytes from the shard.
    fn hear(&mut self, count: usize) {
        let mut down = std::mem::take(&mut self.link.down);
        down.extend(self.sim.take_bytes(self.link.client));
        let whole = frame::each(&down[..count.min(down.len())]).inspect(|frame| self.handle_frame(frame));
        let taken = whole.map(<[u8]>::len).sum();
        self.link.down = down.split_off(taken);
    }

    fn exchange(&mut self, millis: u64) {
        self.carry(usize::MAX);
        shard::run_for(&mut self.sim, millis);
        self.hear(usize::MAX);
    }

    fn handle_frame(&mut self, frame: &[u8]) {
        let body = &frame[frame::HEADER_BYTES..];
        let is_right = if frame::is_control(frame) {
            decode(body).is_ok_and(|control| self.handle_control(control))
        } else {
            self.received += frame.len() as u64;
            let is_next = self.said[self.echoed..].starts_with(frame);
            self.echoed += if is_next { frame.len() } else { 0 };
            !self.link.asking && (is_next || body.first() == Some(&UNCOUNTED))
        };
        assert!(is_right || !self.keeps_rules, "the shard sent {frame:?}");
    }

    /// Tells whether the shard may send it.
    fn handle_control(&mut self, control: Control) -> bool {
        match control {
            Control::Welcome { token, received, .. } => {
                let Some(lacking) = self.said.get(received as usize..) else { return false };
                self.token = Some(token);
                if std::mem::take(&mut self.link.asking) {
                    self.link.up.extend([&Control::Ack(vec![self.received]).frame(), lacking].concat());
                }
            }
            Control::Ack(counts) => return matches!(counts[..], [count] if count <= self.said.len() as u64),
            Control::Ping(number) => self.send(&Control::Pong { number, now_micros: 0 }.frame()),
            Control::Pong { number, .. } => return number == 7,
            Control::Close { label, .. } => return ["not_resumed", "login_timeout"].contains(&&*label),
            _ => return false,
        }
        true
    }

    /// The old connection is left half-open, and what was on its way is lost.
    fn resume(&mut self, received: u64) {
        let Some(token) = self.token else { return };
        let up = Control::Resume { version: VERSION, token, received: vec![received] }.frame();
        let link = Link { client: self.sim.connect(), up, down: Vec::new(), asking: true };
        self.others.push(std::mem::replace(&mut self.link, link).client);
    }

    /// A stranger opens with anything, or with a token that is one bit off.
    fn intrude(&mut self, input: &mut Unstructured) -> Result<()> {
        let (stranger, mut token) = (self.sim.connect(), self.token.unwrap_or_default());
        self.others.push(stranger);
        if input.arbitrary()? {
            self.sim.send_bytes(stranger, &[noise(input)?, noise(input)?].concat());
            return Ok(());
        }
        token.0[input.choose_index(24)?] ^= 1 << input.int_in_range(0..=7)?;
        let forged = Control::Resume { version: VERSION, token, received: vec![self.received] };
        self.sim.send_bytes(stranger, &forged.frame());
        shard::run_for(&mut self.sim, 0);
        assert_eq!(self.sim.close_reason(stranger), Some(mapbound::Reason::NotResumed));
        Ok(())
    }

    fn break_rules(&mut self, input: &mut Unstructured) -> Result<()> {
        self.keeps_rules = false;
        let count = self.received.wrapping_add_signed(input.arbitrary::<i8>()?.into());
        match input.int_in_range(0..=3u8)? {
            0 => self.resume(count),
            1 => self.send(&Control::Ack(vec![count]).frame()),
            _ => self.link.up.extend(noise(input)?),
        }
        Ok(())
    }

    /// A client that has logged in, and is within its grace, can always catch up.
    fn finish(mut self) {
        if self.keeps_rules && self.echoed > 0 && self.sim.now() < Duration::from_secs(5) {
            self.resume(self.received);
            for _ in 0..60 {
                if self.link.asking || self.echoed < self.said.len() {
                    self.send(&Control::Ack(vec![self.received]).frame());
                    self.exchange(200);
                }
            }
            assert!(!self.link.asking && self.echoed == self.said.len(), "the session did not catch up");
        }
        shard::assert_nothing_stays(self.sim, self.others.into_iter().chain([self.link.client]));
    }
}

fn message(first: u8, input: &mut Unstructured) -> Result<Vec<u8>> {
    let (filler, size) = (input.arbitrary()?, *input.choose(&[0, 1, 40, shard::FRAME_BYTES_MAX - 1])?);
    Ok([vec![first], vec![filler; size]].concat())
}

fn noise(input: &mut Unstructured) -> Result<Vec<u8>> {
    let (is_framed, bytes) = (input.ratio(3, 4)?, some_bytes(input, 160)?);
    read(bytes);
    Ok(if is_framed { control_framed(bytes) } else { bytes.to_vec() })
}
