//! The way for other threads to look at a running shard, and to give it orders.

use super::reactor::{Notice, Postbox, Reactor};
use crate::hub::{BanChange, Detail};
use crate::protocol::frame;
use crate::{Ban, Banned, Config, KeyStats, PlayerInfo, Reloaded, Result, Stats};
use anyhow::{Context as _, ensure};
use mapbound_scene::host::Encoded;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How long an answer may take. The reactor never blocks, so only a failing store makes one this late.
const PATIENCE: Duration = Duration::from_secs(10);

/// A drain warns as it starts, and when this many seconds are left.
const WARNINGS_SECS: [u64; 6] = [600, 300, 120, 60, 30, 10];

/// How often a drain looks whether everybody has left.
const DRAIN_STEP: Duration = Duration::from_millis(100);

/// How long past its end a drain goes on sending players to other shards.
const LAST_MOVES_WITHIN: Duration = Duration::from_secs(15);

/// Looks at a running shard and gives it orders, from [`Shard::operator`](crate::Shard::operator). The admin port does
/// its work through one.
///
/// Each call waits for the shard's answer, and fails once the shard has stopped.
///
/// ```
/// fn close_for_the_night(shard: mapbound::Shard) -> mapbound::Result {
///     shard.operator().drain(std::time::Duration::from_secs(300))?;
///     shard.wait()
/// }
/// ```
#[derive(Clone)]
pub struct Operator(Arc<Inner>);

/// The shard could not be asked, which is not the same as a refusal.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unanswered(&'static str);

struct Inner {
    postbox: Postbox,
    config: Mutex<Config>,
    word: fn(&str) -> Vec<u8>,
    has_store: bool,
    draining: AtomicBool,
}

impl std::fmt::Debug for Operator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Operator").finish_non_exhaustive()
    }
}

impl Operator {
    pub(super) fn new(postbox: Postbox, config: &Config, word: fn(&str) -> Vec<u8>, has_store: bool) -> Self {
        Self(Arc::new(Inner {
            postbox,
            config: Mutex::new(config.clone()),
            word,
            has_store,
            draining: AtomicBool::new(false),
        }))
    }

    /// The shard's figures.
    pub fn stats(&self) -> Result<Stats> {
        self.call(|reactor| reactor.stats(Detail::AllMaps))
    }

    /// The same, but of the maps only the 64 busiest and the 32 with the lowest numbers. It is cheap enough to poll.
    pub fn summary(&self) -> Result<Stats> {
        self.call(|reactor| reactor.stats(Detail::NotableMaps))
    }

    /// The `most` keys of the tuple space that hold the most bytes, or else have the most waiters. Of a space with over
    /// 65,536 keys, it looks at that many. Durable keys are not among them.
    pub fn tuple_keys(&self, most: usize) -> Result<Vec<KeyStats>> {
        self.call(move |reactor| reactor.hub.tuple_keys(most))
    }

    /// Fails with the reason unless a login would be let in, or queued.
    pub fn readiness(&self) -> Result {
        self.call(|reactor| reactor.hub.readiness())?.map_err(anyhow::Error::msg)
    }

    /// At most `most` of the players whose name holds `text`, or whose address or session it is.
    pub fn find_players(&self, text: &str, most: usize) -> Result<Vec<PlayerInfo>> {
        let text = text.to_owned();
        self.call(move |reactor| reactor.hub.find_players(&text, most))
    }

    /// Ends the session of the player with this name, or else this session. The player is given `reason`.
    pub fn kick(&self, who: &str, reason: &str) -> Result {
        let (name, reason) = (who.to_owned(), reason.to_owned());
        ensure!(self.call(move |reactor| reactor.hub.kick(&name, reason))?, "nobody called {who:?} is online");
        Ok(())
    }

    /// Ends the sessions that `ban` covers, and refuses their logins. It replaces any ban on the same. A game with a
    /// store keeps it there; otherwise it lasts until the shard stops.
    pub fn ban(&self, ban: Ban) -> Result {
        self.change_bans(BanChange::Add(ban))
    }

    /// Lifts a ban.
    pub fn unban(&self, on: Banned) -> Result {
        ensure!(self.bans()?.iter().any(|ban| ban.on == on), "there is no ban on {:?}", on.to_string());
        self.change_bans(BanChange::Lift(on))
    }

    /// The bans that are in force, oldest first.
    pub fn bans(&self) -> Result<Vec<Ban>> {
        self.call(|reactor| reactor.hub.bans())
    }

    /// Sends every player what [`Player::announcement`](crate::Player::announcement) makes of `text`, and tells how
    /// many players there are.
    pub fn announce(&self, text: &str) -> Result<usize> {
        let messages: Vec<_> = frame::each(&(self.0.word)(text)).map(Encoded::from_frame).map(Arc::new).collect();
        ensure!(!messages.is_empty(), "the game has no message for an announcement; see `Player::announcement`");
        self.call(move |reactor| reactor.hub.announce(&messages))
    }

    /// Stops admitting players and warns those who are here. After `time`, or once all have left, the shard saves and
    /// stops. It returns as soon as that is under way.
    ///
    /// In a cluster it sends its players to the other shards: at once those whose clients follow by themselves, and the
    /// rest at the end.
    pub fn drain(&self, time: Duration) -> Result {
        let end = Instant::now().checked_add(time).context("that is too long to wait")?;
        ensure!(!self.0.draining.swap(true, Ordering::Relaxed), "the shard is draining already");
        self.call(|reactor| reactor.hub.stop_admitting())?;
        tracing::info!(?time, "draining");
        let operator = self.clone();
        Ok(super::spawn("drain".into(), move || operator.count_down(end)).map(drop)?)
    }

    /// Tells the shard to save and stop now, and does not wait for that.
    pub fn stop(&self) {
        self.0.postbox.deliver(Notice::Stop);
    }

    /// Puts into effect the settings of `config` that can change while the shard runs. If any setting is wrong,
    /// nothing changes.
    pub fn reload(&self, config: &Config) -> Result<Reloaded> {
        config.check_listeners(self.0.has_store)?;
        let mut running = self.0.config.lock();
        let reload = running.plan_reload(config)?;
        let (config, settings) = (config.clone(), reload.next.settings.clone());
        self.call(move |reactor| reactor.hub.reload(&config, settings))??;
        let outcome = reload.apply(&mut running);
        if outcome.changed.iter().any(|key| key == "limits.connections_max") {
            super::raise_descriptor_limit(running.settings.limits.connections_max as u64);
        }
        Ok(outcome)
    }

    /// Reads the config again as `serve` did, and [reloads](Self::reload) it. The log says what came of it.
    pub(crate) fn reread(&self) -> Result<Reloaded> {
        let source = self.0.config.lock().source.clone().context("the shard was not started by `serve`")?;
        let outcome = source().and_then(|config| self.reload(&config));
        match &outcome {
            Ok(Reloaded { changed, need_restart }) if need_restart.is_empty() => {
                tracing::info!(?changed, "reloaded the config")
            }
            Ok(Reloaded { changed, need_restart }) => {
                tracing::warn!(?changed, ?need_restart, "reloaded part of the config")
            }
            Err(error) => tracing::error!("the config was not reloaded, and nothing has changed: {error:#}"),
        }
        outcome
    }

    fn count_down(&self, end: Instant) {
        let mut warn_at = u64::MAX;
        while let Some(left) = end.checked_duration_since(Instant::now())
            && self.call(|reactor| reactor.hub.players()).is_ok_and(|players| players > 0)
        {
            let secs = left.as_secs_f64().ceil() as u64;
            if secs <= warn_at {
                let warned = self.announce(&format!("the server is shutting down in {secs} s"));
                warned
                    .err()
                    .filter(|_| warn_at == u64::MAX)
                    .inspect(|error| tracing::warn!("cannot warn the players: {error}"));
                warn_at = WARNINGS_SECS.into_iter().find(|&at| at < secs).unwrap_or(0);
            }
            _ = self.call(|reactor| reactor.hub.send_players_away(false));
            std::thread::sleep(left.min(DRAIN_STEP));
        }
        let give_up_at = Instant::now() + LAST_MOVES_WITHIN;
        while Instant::now() < give_up_at && self.call(|reactor| reactor.hub.send_players_away(true)).unwrap_or(false) {
            std::thread::sleep(DRAIN_STEP);
        }
        self.stop();
    }

    fn change_bans(&self, change: BanChange) -> Result {
        let (reply, done) = crossbeam_channel::bounded(1);
        self.call(|reactor| reactor.hub.change_bans(Some(change), Box::new(move || _ = reply.send(()))))?;
        done.recv_timeout(PATIENCE).context(Unanswered("the store has not answered; a change is made once it does"))
    }

    fn call<T: Send + 'static>(&self, order: impl FnOnce(&mut Reactor) -> T + Send + 'static) -> Result<T> {
        let (reply, answer) = crossbeam_channel::bounded(1);
        self.0.postbox.deliver(Notice::Order(Box::new(move |reactor| _ = reply.send(order(reactor)))));
        answer.recv_timeout(PATIENCE).ok().context(Unanswered("the shard has stopped, or is not answering"))
    }
}
