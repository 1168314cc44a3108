//! What an operator can ask of a running shard.

use super::Hub;
use super::claims::Holder;
use crate::config::Settings;
use crate::link::Net;
use crate::login::Claim;
use crate::{Config, ConfigError, MapId, Name, PlayerId, Reason};
use mapbound_scene::host::{Body, Encoded, Request};
use std::net::IpAddr;
use std::sync::Arc;

/// A player who is online.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct PlayerInfo {
    /// Its session, as the log shows it.
    pub session: String,
    /// The name that it claimed, if any.
    pub name: Option<Name>,
    /// Where it is.
    pub map: MapId,
    /// Where its client first connected from.
    pub address: IpAddr,
    /// Whether it is waiting for its client to resume.
    pub dropped: bool,
    /// The memory of what it has yet to be sent.
    pub backlog_bytes: usize,
}

fn name_in(claims: &[Claim]) -> Option<&Name> {
    claims.iter().find_map(|claim| if let Claim::Name(name) = claim { Some(name) } else { None })
}

impl<N: Net> Hub<N> {
    /// The first `most` whose name holds `text`, or whose address or session it is. An exact name comes first.
    pub(crate) fn find_players(&self, text: &str, most: usize) -> Vec<PlayerInfo> {
        let (part, address, exact) = (Name::new(text).ok(), text.parse::<IpAddr>().ok(), self.find_player(text));
        let matching = self.sessions.iter().filter(|&(id, session)| {
            let named =
                name_in(&session.claims).zip(part.as_ref()).is_some_and(|(name, part)| name.key().contains(part.key()));
            Some(id) != exact && (text.is_empty() || named || address == Some(session.address))
        });
        let found = exact.and_then(|id| Some((id, self.sessions.get(id)?))).into_iter().chain(matching);
        let describe = |(id, session): (PlayerId, &super::sessions::Session)| PlayerInfo {
            session: format!("{id:?}"),
            name: name_in(&session.claims).cloned(),
            map: self.maps.slots[session.map].id,
            address: session.address,
            dropped: self.links.is_dropped(session.connection),
            backlog_bytes: self.links.backlog_bytes(session.connection),
        };
        found.take(most).map(describe).collect()
    }

    /// By name, or else by session.
    fn find_player(&self, text: &str) -> Option<PlayerId> {
        let by_session = || {
            let (slot, generation) = text.split_once('v')?;
            Some(PlayerId::from_bits(
                u64::from(generation.parse::<u32>().ok()?) << 32 | u64::from(slot.parse::<u32>().ok()?),
            ))
        };
        match Name::new(text).ok().and_then(|name| self.claims.held.get(&name.into())) {
            Some(&Holder::Session(player)) => Some(player),
            _ => by_session(),
        }
        .filter(|&player| self.sessions.get(player).is_some())
    }

    /// Tells whether the player was online.
    pub(crate) fn kick(&mut self, who: &str, reason: String) -> bool {
        self.find_player(who).map(|player| self.end_session(player, Reason::Kicked(reason))).is_some()
    }

    /// Sends each player these messages once, wherever it is or is going. Tells how many players there are.
    pub(crate) fn announce(&mut self, messages: &[Arc<Encoded>]) -> usize {
        let players: Vec<_> = self.sessions.iter().map(|(id, _)| id).collect();
        for (&player, message) in players.iter().flat_map(|player| messages.iter().map(move |it| (player, it))) {
            self.handle_request(Request::Post(player.into(), Box::new(Body::Message(message.clone()))), None);
        }
        players.len()
    }

    /// Admits nobody else. Those who are playing go on, and can resume.
    pub(crate) fn stop_admitting(&mut self) {
        self.draining = true;
        self.maps.numbers_changed = true;
        self.hurry_renewal();
        for id in self.admission.take_queue() {
            self.abandon_login(id, &Reason::Shutdown);
        }
    }

    /// Whether a login would be let in, or queued. If not, why.
    pub(crate) fn readiness(&self) -> Result<(), &'static str> {
        match () {
            () if self.stopping || self.draining => Err("the shard is shutting down"),
            () if self.journal.is_failing() => Err("the store is failing"),
            () if !self.may_play() => Err("the shard's lease has run out"),
            () => Ok(()),
        }
    }

    pub(crate) fn players(&self) -> usize {
        self.sessions.len()
    }

    /// Takes `settings` from now on, unless the config that they come from names a map that the game lacks.
    pub(crate) fn reload(&mut self, config: &Config, settings: Settings) -> Result<(), ConfigError> {
        self.maps.check_used(config)?;
        self.links.reload(&settings);
        self.strikes.reload(&settings.limits);
        self.maps.reload(&settings, self.stopping, self.links.now);
        self.settings = settings;
        Ok(())
    }
}
