//! A game as the shard sees it: a login, and the blueprints of its maps.

use crate::config::MapSettings;
use crate::login::{Crossing, FirstExchange, first_exchange};
use crate::protocol::Lane;
use crate::protocol::throttle::{LANES, LaneRule};
use crate::{Cli, Config, Farewell, LoginContext, MapId, Player, Reason, Result, Save, Saved, Scene, Shard, Step};
use mapbound_scene::host::{self, Factory};
use std::any::TypeId;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::process::ExitCode;
use std::time::Duration;

/// A whole game, ready to run. `P` is its one player type.
///
/// ```
/// use mapbound::prelude::*;
/// # struct Hero;
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
/// # struct Town;
/// # impl Scene for Town { type Player = Hero; }
///
/// // A client's first message is the number of its map.
/// let game = Game::new(|login| Ok(Step::enter(login.message::<u32>()?, Hero)))
///     .map(0, || Town)
///     .blueprint(Blueprint::new("village", |_map| Ok(Town)).maps(1..10));
/// ```
pub struct Game<P> {
    pub(crate) parts: Parts,
    player: PhantomData<fn(P)>,
}

/// A game with its types erased, so that the shard is compiled once and not in each game.
pub(crate) struct Parts {
    pub(crate) login: FirstExchange,
    pub(crate) plans: Vec<Plan>,
    pub(crate) lanes: [LaneRule; LANES],
    pub(crate) farewell: fn(&Reason) -> Vec<u8>,
    pub(crate) queued: fn(usize) -> Vec<u8>,
    pub(crate) announcement: fn(&str) -> Vec<u8>,
    pub(crate) has_store: bool,
    pub(crate) crossing: Option<Crossing>,
    /// By path.
    pub(crate) files: BTreeMap<String, &'static [u8]>,
}

/// A [`Blueprint`] with its types erased.
pub(crate) struct Plan {
    pub(crate) name: String,
    pub(crate) factory: Factory,
    pub(crate) maps: Vec<MapId>,
    pub(crate) settings: MapSettings,
    /// The type of its save, if its scenes are stored.
    pub(crate) stored: Option<TypeId>,
    pub(crate) sleeps: bool,
    pub(crate) exit: Option<MapId>,
}

impl<P: Player> Game<P> {
    /// A game whose clients start at `login`, which gets each one's first message. It runs on a login thread and
    /// may block. An `Err` or a panic is logged, and closes that connection with [`Reason::LoginFailed`].
    pub fn new(login: impl Fn(&mut LoginContext) -> Result<Step<P>> + Send + Sync + 'static) -> Self {
        let parts = Parts {
            login: first_exchange(login),
            plans: Vec::new(),
            lanes: Default::default(),
            farewell: Farewell::frames::<P>,
            queued: |place| Farewell::collect(|out| P::queued(place, out)),
            announcement: |text| Farewell::collect(|out| P::announcement(text, out)),
            has_store: false,
            crossing: None,
            files: BTreeMap::new(),
        };
        Self { parts, player: PhantomData }
    }

    /// Gives the game a store, for accounts, characters and durable tuples: the one in `store.url`, or else the file
    /// `mapbound.db`. A [saved blueprint](Blueprint::saved) does so too.
    #[must_use]
    pub fn with_store(mut self) -> Self {
        self.parts.has_store = true;
        self
    }

    /// Lets the game run as a cluster, in which serde carries a player from shard to shard. Mark what should stay behind
    /// with `#[serde(skip)]`. It changes nothing for a shard that is alone.
    #[must_use]
    pub fn with_shards(mut self) -> Self
    where
        P: serde::Serialize + serde::de::DeserializeOwned,
    {
        self.parts.crossing = Some(Crossing::of::<P>());
        self
    }

    /// Serves `bytes` at `path` on every WebSocket listener, for a small browser client. `/index.html` is also `/`.
    /// A page may load only such files, so it holds no inline script or style.
    #[must_use]
    pub fn file(mut self, path: &str, bytes: &'static [u8]) -> Self {
        self.parts.files.insert(format!("/{}", path.trim_start_matches('/')), bytes);
        self
    }

    /// Opens one map with default settings. `create` makes its scene, and makes it again after a panic.
    #[must_use]
    pub fn map<S: Scene<Player = P>>(
        self,
        id: impl Into<MapId>,
        create: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        let id = id.into();
        self.blueprint(Blueprint::new(&format!("map{id}"), move |_| Ok(create())).maps([id]))
    }

    /// Adds a kind of map, and opens those that it lists.
    #[must_use]
    pub fn blueprint(mut self, blueprint: Blueprint<P>) -> Self {
        self.parts.has_store |= blueprint.plan.stored.is_some();
        self.parts.plans.push(blueprint.plan);
        self
    }

    /// Sets what `lane` gets when a player cannot be sent everything: `share_percent` of the bytes for sure, and the
    /// rest if no lane of a higher `priority` is waiting. By default a lane has priority 0 and 1%. Lanes from 7 up
    /// are one lane.
    #[must_use]
    pub fn lane(mut self, lane: Lane, priority: u8, share_percent: u8) -> Self {
        self.parts.lanes[lane.index()] = LaneRule { priority, share_percent };
        self
    }

    /// Runs the command line: `serve`, with its config, logs and signals. Use [`Cli`] if the game has settings,
    /// flags or bots of its own.
    pub fn main(self) -> ExitCode {
        Cli::new(|_| Ok(self)).main()
    }

    /// Starts a shard in the background, for a program with a `main` of its own. It leaves logs and signals alone.
    pub fn start(self, config: &Config) -> Result<Shard> {
        Shard::start(self.parts, config)
    }
}

/// A kind of map: how to make its scene, and how to run it.
///
/// Its maps open with the shard, through [`Context::open_map`](crate::Context::open_map), or as
/// [instances](crate::Destination::instance). The config can override the tick, the capacity and the empty timeout, under `[maps.NAME]` or `[maps.NUMBER]`.
///
/// ```
/// use mapbound::prelude::*;
/// use std::time::Duration;
/// # struct Hero;
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
/// # struct Arena;
/// # impl Scene for Arena { type Player = Hero; }
///
/// let arenas = Blueprint::new("arena", |_map| Ok(Arena)).maps(10..20).tick(Duration::from_millis(50)).players_max(8);
/// ```
#[must_use]
pub struct Blueprint<P> {
    plan: Plan,
    player: PhantomData<fn(P)>,
}

impl<P: Player> Blueprint<P> {
    /// `create` makes the scene of a map, and makes it again after a panic. `name`, in any letter case, stands
    /// for these maps in the config and the log. An `Err` for a map that opens with the shard stops the start.
    pub fn new<S: Scene<Player = P>>(name: &str, create: impl Fn(MapId) -> Result<S> + Send + Sync + 'static) -> Self {
        Self::of(name, host::factory(create), None)
    }

    /// Like [`new`](Self::new), for scenes whose state is stored. `create` gets the map's last save, or the default,
    /// and [`Scene::saved`] must give it back.
    ///
    /// A save is kept under `name` and the map's number, or an instance's key.
    pub fn saved<S: Scene<Player = P>, T: Save + Default>(
        name: &str,
        create: impl Fn(MapId, Saved<T>) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        Self::of(name, host::saved_factory(create), Some(TypeId::of::<T>()))
    }

    fn of(name: &str, factory: Factory, stored: Option<TypeId>) -> Self {
        let (name, settings) = (name.to_lowercase(), MapSettings::default());
        let plan = Plan { name, factory, maps: Vec::new(), settings, stored, sleeps: false, exit: None };
        Self { plan, player: PhantomData }
    }

    /// Opens these maps when the shard starts.
    pub fn maps(mut self, ids: impl IntoIterator<Item = impl Into<MapId>>) -> Self {
        self.plan.maps.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Sets the time between ticks: 100 ms by default, and at least 1 ms.
    pub fn tick(mut self, period: Duration) -> Self {
        self.plan.settings.tick = Some(period);
        self
    }

    /// Sets how many players a map holds. By default only the shard's connection limit applies.
    pub fn players_max(mut self, players: usize) -> Self {
        self.plan.settings.players_max = Some(players);
        self
    }

    /// Sets how long an instance may stand empty before it is freed: 30 s by default.
    pub fn empty_timeout(mut self, time: Duration) -> Self {
        self.plan.settings.empty_timeout = Some(time);
        self
    }

    /// Sets where the players go when one of these maps closes or keeps failing. Otherwise their sessions end.
    pub fn exit(mut self, map: impl Into<MapId>) -> Self {
        self.plan.exit = Some(map.into());
        self
    }

    /// Stops ticking a map while it is empty, so that it costs no CPU. A timer or an event wakes it for a tick.
    pub fn sleep_when_empty(mut self) -> Self {
        self.plan.sleeps = true;
        self
    }
}
