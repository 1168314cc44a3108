//! Workloads of any shape, on any transport: what the logins, the play and the leaving each cost the server.

use anyhow::Context as _;
use mapbound::client::bot::{self, Plan, Scenario, SetupError, Stamp, Swarm};
use mapbound::prelude::*;
use mapbound::{Shard, Stats};
use mapbound_bench::certificate::{Certificate, HOST};
use mapbound_bench::program::{self, Rig, Window};
use mapbound_bench::runner::Figures;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Logs everyone in at once, has them talk and leave at once, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    shape: Shape,
    /// Ticks a second
    #[arg(long, default_value_t = 10)]
    hz: u32,
    /// The transport
    #[arg(long, default_value = "tcp", value_parser = ["tcp", "tls", "ws", "wss", "enet"])]
    via: String,
    /// Have clients that can resume
    #[arg(long)]
    resume: bool,
    /// Where the server keeps its certificate
    #[arg(long, hide = true)]
    folder: Option<PathBuf>,
    #[command(flatten)]
    rig: Rig,
}

#[derive(Clone, Copy, clap::Args)]
struct Shape {
    /// How many players there are, as a multiple of the maps
    #[arg(long, default_value_t = 3000)]
    players: u32,
    /// How many maps they are spread over
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    maps: u32,
    /// Messages a second from each player
    #[arg(long, default_value_t = 10.0)]
    rate: f64,
    /// Bytes in a message
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(8..))]
    bytes: u16,
    /// Who hears a message
    #[arg(long, default_value = "map")]
    to: Audience,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Audience {
    /// Everyone on the map, by `broadcast`
    Map,
    /// The next player on the map, by `send`
    Neighbour,
    /// The next player, who is on the next map, by `send_anywhere`
    Name,
}

/// The server passes it on as it is. A login and its answer are one too.
#[derive(Encode, Decode)]
struct Note<'a> {
    from: u32,
    sent: Stamp,
    padding: Rest<'a>,
}

fn name_of(number: u32) -> Result<Name> {
    Ok(Name::new(&format!("p{number}"))?)
}

struct Talker {
    to: Audience,
    /// Whom it sends to, unless that is the map.
    partner: Name,
    partner_id: Option<PlayerId>,
}

impl Player for Talker {
    type Message<'a> = Rest<'a>;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Note { from: 0, sent: Stamp(0), padding: Rest(&[]) });
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, note: Rest) -> Result {
        match self.to {
            Audience::Map => cx.broadcast(note),
            Audience::Name => _ = cx.send_anywhere(&self.partner, note),
            Audience::Neighbour => {
                self.partner_id = self.partner_id.or_else(|| cx.find(&self.partner));
                cx.send(self.partner_id.context("the neighbour is not here")?, note);
            }
        }
        Ok(())
    }
}

struct Room;

impl Scene for Room {
    type Player = Talker;
}

struct Talkers {
    shape: Shape,
    padding: Vec<u8>,
    owed: u64,
    heard: u64,
}

impl Scenario for Talkers {
    const ABOUT: &'static str = "Talk, and count what is heard";
    const CHECKS: &'static [&'static str] = &["size"];

    type Flags = Shape;
    /// Whether it has logged in.
    type Bot = bool;
    type Message<'a> = Note<'a>;

    fn new(shape: Shape, _: &Plan) -> Result<Self, SetupError> {
        Ok(Self { shape, padding: vec![0; usize::from(shape.bytes) - 8], owed: 0, heard: 0 })
    }

    fn period(&self) -> Duration {
        Duration::from_secs_f64(self.shape.rate.recip())
    }

    fn on_connect(&mut self, _: &mut bool, cx: &mut bot::Context<'_>) {
        cx.send(Note { from: cx.index() as u32, sent: cx.stamp(), padding: Rest(&[]) });
    }

    fn on_beat(&mut self, _: &mut bool, cx: &mut bot::Context<'_>) {
        let Shape { players, maps, to, .. } = self.shape;
        self.owed += u64::from(if to == Audience::Map { players / maps } else { 1 });
        cx.send(Note { from: cx.index() as u32, sent: cx.stamp(), padding: Rest(&self.padding) });
    }

    #[inline]
    fn on_message(&mut self, is_in: &mut bool, note: Note<'_>, cx: &mut bot::Context<'_>) {
        if !std::mem::replace(is_in, true) {
            return cx.logged_in();
        }
        self.heard += 1;
        if note.padding.0.len() != self.padding.len() {
            cx.fail("size", format_args!("{} bytes of padding came", note.padding.0.len()));
        } else if self.shape.to != Audience::Map || note.from as usize == cx.index() {
            cx.record_latency(note.sent);
        }
    }

    fn is_drained(&self, _: &[bool]) -> bool {
        self.heard == self.owed
    }
}

fn start(flags: &Flags) -> Result<Shard> {
    let Shape { players, maps, to, .. } = flags.shape;
    let mut config = program::config(&[("maps.default.tick", format!("{}us", 1_000_000 / flags.hz))])?;
    let Certificate { chain, key } = Certificate::write(flags.folder.as_deref().context("there is no --folder")?)?;
    config.set("tls.certificate", &chain.display().to_string())?;
    config.set("tls.key", &key.display().to_string())?;
    let listener = match flags.via.as_str() {
        "tcp" => "net.listen".into(),
        "wss" => "tls.ws_listen".into(),
        scheme => format!("{scheme}.listen"),
    };
    config.set(&listener, "127.0.0.1:0")?;
    let game = Game::new(move |login| {
        let Note { from, .. } = login.message()?;
        let partner = name_of((from + if to == Audience::Name { 1 } else { maps }) % players)?;
        Ok(Step::guest(&name_of(from)?, move |_| {
            Ok(Step::enter(from % maps, Talker { to, partner, partner_id: None }))
        }))
    });
    game.blueprint(Blueprint::new("room", |_| Ok(Room)).maps(0..maps)).start(&config)
}

/// The wall time and the CPU time, in seconds, from the last look at which `before` held until `after` does.
fn time_change(shard: &Shard, before: impl Fn(&Stats) -> bool, after: impl Fn(&Stats) -> bool) -> Result<(f64, f64)> {
    let mut start = (Instant::now(), program::own_cpu_time()?);
    program::wait_for(shard, "the bots to come or go", |stats| {
        if before(stats) {
            start = (Instant::now(), program::own_cpu_time().unwrap_or(start.1));
        }
        after(stats)
    })?;
    Ok((start.0.elapsed().as_secs_f64(), (program::own_cpu_time()? - start.1).as_secs_f64()))
}

fn serve(flags: &Flags) -> Result {
    let (shard, players) = (start(flags)?, flags.shape.players as usize);
    println!("listening on {}://{}", flags.via, shard.addresses_of(&flags.via)[0]);
    let (is_empty, is_full) = (|it: &Stats| it.connections == 0, |it: &Stats| it.players == players);
    let (login_secs, login_cpu) = time_change(&shard, is_empty, is_full)?;
    std::thread::sleep(flags.rig.warm);
    let window = Window::measure(&shard, flags.rig.span.secs)?;
    let memory = program::memory_bytes()?;
    let (leave_secs, leave_cpu) = time_change(&shard, is_full, is_empty)?;
    shard.stop()?;
    program::print([
        ("cpu", window.cpu),
        ("busy", window.busy()),
        ("writes_per_sec", window.per_sec(|stats| stats.writes)),
        ("memory_mib", memory / f64::from(1 << 20)),
        ("login_secs", login_secs),
        ("login_us", login_cpu * 1e6 / players as f64),
        ("leave_secs", leave_secs),
        ("leave_us", leave_cpu * 1e6 / players as f64),
    ])
}

fn play(Flags { shape, via, resume, rig, .. }: &Flags) -> Result<Figures> {
    ensure!(shape.players.is_multiple_of(shape.maps), "--players must be a multiple of --maps");
    let folder = tempfile::tempdir()?;
    let mut server = rig.start_self(&["--folder", &folder.path().display().to_string()])?;
    let address: mapbound::client::Address = format!("{via}://{HOST}:{}", server.port()?).parse()?;
    let mut plan = Plan::new(address, shape.players as usize);
    plan.options.ca = ["tls", "wss"].contains(&via.as_str()).then(|| Certificate::in_folder(folder.path()).chain);
    (plan.options.resume, plan.logins_at_once, plan.timeout) = (*resume, plan.players, Duration::from_secs(30));
    let swarm = Swarm::<Talkers>::new(plan, *shape).map_err(anyhow::Error::from_boxed)?;
    let (report, mut figures) = Rig::finish(swarm.run(rig.play_time())?, server)?;
    figures.extend(report.latency_ms.map(|latency| ("p99_ms".into(), latency.p99)));
    Ok(figures)
}

pub fn main(flags: Flags) -> Result {
    if flags.rig.serve { serve(&flags) } else { program::print(play(&flags)?) }
}
