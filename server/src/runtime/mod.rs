//! Starts every thread of a shard. Only this module touches sockets and clocks.

#[cfg_attr(not(feature = "cluster"), path = "bus/absent.rs")]
mod bus;
mod door;
mod enet;
mod listeners;
mod membership;
mod operator;
mod os;
mod pool;
mod reactor;
mod scene_threads;
mod sockets;
mod stream;

pub use operator::Operator;
#[cfg(feature = "admin")]
pub(crate) use operator::Unanswered;

use crate::game::Parts;
use crate::hub::Hub;
use crate::{Config, Result, Stats};
use anyhow::anyhow;
use listeners::Listeners;
use membership::Member;
use pool::Pool;
use reactor::{Postbox, Reactor, WAKER};
use scene_threads::SceneThreads;
use sockets::Sockets;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Instant, SystemTime};

/// Descriptors for listeners, pollers, refused connections and the game's own files.
const SPARE_DESCRIPTORS: u64 = 256;

/// A running shard, from [`Game::start`](crate::Game::start). Dropping it stops it.
///
/// ```
/// use mapbound::{Config, prelude::*};
/// # struct Hero;
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
/// # struct Town;
/// # impl Scene for Town { type Player = Hero; }
///
/// let config = Config::parse("net.listen = '127.0.0.1:0'")?;
/// let shard = Game::new(|_| Ok(Step::enter(0, Hero))).map(0, || Town).start(&config)?;
/// println!("{} players at {}", shard.stats().players, shard.addresses()[0]);
/// shard.stop()?;
/// # Ok::<(), mapbound::Error>(())
/// ```
#[derive(Debug)]
pub struct Shard {
    /// By scheme.
    addresses: BTreeMap<&'static str, Vec<SocketAddr>>,
    operator: Operator,
    reactor: Option<JoinHandle<Result>>,
    /// It answers until the reactor has ended.
    #[cfg(feature = "admin")]
    _admin: Option<crate::admin::Server>,
}

impl Shard {
    pub(crate) fn start(mut parts: Parts, config: &Config) -> Result<Self> {
        let (settings, has_accounts) = (&config.settings, parts.has_store);
        membership::check(&mut parts, config)?;
        config.check_listeners(has_accounts)?;
        let files = std::mem::take(&mut parts.files);
        raise_descriptor_limit(settings.limits.connections_max as u64);
        let sockets = Sockets::new(settings)?;
        let mut addresses = BTreeMap::from([("enet", sockets.enet.addresses()?)]);
        let waker = Arc::new(mio::Waker::new(sockets.prompt.registry(), WAKER)?);
        let (sender, notices) = crossbeam_channel::unbounded();
        let postbox = Postbox { notices: sender, waker };
        let operator = Operator::new(postbox.clone(), config, parts.announcement, has_accounts);
        let storage = parts.has_store.then(|| crate::store::open(config)).transpose()?;
        let store_threads = usize::from(storage.is_some());
        let (database, lease) = storage.map(|it| (it.database, it.lease)).unzip();
        let mut member = lease.flatten().map(Member::new);
        let lease = member.as_ref().map(|member| member.id);
        let mut hub = membership::while_renewing(member.as_mut(), config, || {
            Hub::new(sockets, parts, config, (fastrand::u64(..), SystemTime::UNIX_EPOCH.elapsed()?), database, lease)
        })?;
        let listeners = Listeners::bind(config, files, hub.net().prompt.registry(), &postbox)?;
        listeners
            .addresses()?
            .into_iter()
            .for_each(|(scheme, address)| addresses.entry(scheme).or_default().push(address));
        let started = Instant::now();
        let bus = member.map(|member| member.join(&mut hub, config, &addresses, &postbox)).transpose()?.flatten();
        let reactor = Reactor {
            hub,
            listeners,
            notices,
            scene_threads: SceneThreads::start(settings.shard.scene_threads, &postbox)?,
            pools: [
                Pool::start("login", settings.login.threads, &postbox)?,
                Pool::start("job", settings.jobs.threads, &postbox)?,
                Pool::start("chores", 1, &postbox)?,
                Pool::start("hasher", store_threads * settings.passwords.threads, &postbox)?,
                Pool::start("store", store_threads, &postbox)?,
                Pool::start("lease", usize::from(lease.is_some()), &postbox)?,
            ],
            bus,
            has_unheard: false,
            shutdown_timeout: settings.shard.shutdown_timeout,
            started,
            give_up_at: None,
        };
        #[cfg(feature = "admin")]
        let _admin = start_admin(config, &operator, addresses.entry("http").or_default())?;
        Ok(Self {
            addresses,
            operator,
            reactor: Some(spawn("reactor".into(), move || reactor.run())?),
            #[cfg(feature = "admin")]
            _admin,
        })
    }

    /// Fails as a start would, but opens no port and no store.
    pub(crate) fn check(mut parts: Parts, config: &Config) -> Result {
        config.check_listeners(parts.has_store)?;
        membership::check(&mut parts, config)?;
        crate::store::Place::of(config)?;
        if !(config.settings.tls.listen.is_empty() && config.settings.tls.ws_listen.is_empty()) {
            stream::Identity::load(config)?;
        }
        crate::hub::check(parts, config)
    }

    /// Where it listens, in the order of `net.listen`, with the port that was picked for each port 0.
    pub fn addresses(&self) -> &[SocketAddr] {
        self.addresses_of("tcp")
    }

    /// The same for the listeners of any scheme: `tcp`, `tls`, `ws`, `wss`, `enet`, `linda`, or `http` for the admin port.
    pub fn addresses_of(&self, scheme: &str) -> &[SocketAddr] {
        self.addresses.get(scheme).map_or(&[], Vec::as_slice)
    }

    /// Asks the reactor for its figures.
    ///
    /// # Panics
    ///
    /// If the reactor has died.
    pub fn stats(&self) -> Stats {
        self.operator.stats().expect("the reactor is running")
    }

    /// A handle for kicks, bans, announcements, reloads and drains, from any thread.
    pub fn operator(&self) -> Operator {
        self.operator.clone()
    }

    /// Runs every leave hook, saves, flushes the clients and stops. It fails, naming what is left, if that was not all
    /// done within `shard.shutdown_timeout`.
    pub fn stop(self) -> Result {
        self.operator.stop();
        self.wait()
    }

    /// Waits until the shard has stopped, as after a drain, and fails as [`stop`](Self::stop) does.
    pub fn wait(mut self) -> Result {
        self.reactor.take().map_or(Ok(()), |reactor| reactor.join().map_err(|_| anyhow!("the reactor panicked"))?)
    }
}

impl Drop for Shard {
    fn drop(&mut self) {
        if let Some(reactor) = self.reactor.take() {
            self.operator.stop();
            _ = reactor.join();
        }
    }
}

#[cfg(feature = "admin")]
fn start_admin(
    config: &Config,
    operator: &Operator,
    bound: &mut Vec<SocketAddr>,
) -> Result<Option<crate::admin::Server>> {
    use anyhow::Context as _;
    let (settings, mut listeners) = (&config.settings.admin, Vec::new());
    for &address in &settings.listen {
        let listener = sockets::listen(address).with_context(|| format!("cannot listen on {address}"))?;
        bound.push(listener.local_addr()?);
        listeners.push(listener.into());
    }
    (!listeners.is_empty())
        .then(|| crate::admin::Server::start(listeners, settings.token.clone(), operator))
        .transpose()
}

/// Whether a host, in lower case, is one that no web site can own.
pub(crate) fn is_local_name(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost") || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

fn spawn<T: Send + 'static>(name: String, run: impl FnOnce() -> T + Send + 'static) -> std::io::Result<JoinHandle<T>> {
    std::thread::Builder::new().name(name).spawn(run)
}

fn raise_descriptor_limit(connections: u64) {
    let wanted = connections + SPARE_DESCRIPTORS;
    match rlimit::increase_nofile_limit(wanted) {
        Ok(limit) if limit >= wanted => {}
        Ok(limit) => tracing::warn!(
            "the descriptor limit is {limit}, too low for `limits.connections_max` = {connections}; \
             raise it to {wanted} with `ulimit -n` or systemd's LimitNOFILE"
        ),
        Err(error) => tracing::warn!(%error, "cannot raise the descriptor limit"),
    }
}
