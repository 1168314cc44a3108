//! Who is subscribed to what, map by map.
//!
//! Publishing costs the reactor a pointer for each map that has subscribers, not for each subscriber. An audience
//! is copied only when it changes while a publication still holds it, which keeps that publication's audience fixed.

use super::Hub;
use super::letters::LETTER_BYTES;
use super::maps::MapKey;
use crate::PlayerId;
use crate::link::Net;
use mapbound_scene::host::{Audience, Encoded, Notice};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(super) type Topic = Arc<str>;

#[derive(Default)]
pub(super) struct Topics(HashMap<Topic, BTreeMap<MapKey, Arc<Audience>>>);

impl Topics {
    fn add(&mut self, topic: &Topic, map: MapKey, player: PlayerId) {
        Arc::make_mut(self.0.entry(topic.clone()).or_default().entry(map).or_default()).insert(player);
    }

    fn remove(&mut self, topic: &str, map: MapKey, player: PlayerId) {
        let maps = self.0.get_mut(topic).expect("a subscriber's topic exists");
        let audience = maps.get_mut(&map).expect("a subscriber is listed under its map");
        if audience.len() > 1 {
            Arc::make_mut(audience).swap_remove(&player);
        } else if maps.len() > 1 {
            maps.remove(&map);
        } else {
            self.0.remove(topic);
        }
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn subscribe(&mut self, player: PlayerId, topic: &str) {
        let Some(session) = self.sessions.get_mut(player) else { return };
        if session.topics.iter().any(|joined| **joined == *topic) {
            return;
        }
        if session.topics.len() >= self.settings.limits.topics_per_player_max {
            return self.cut_off(player);
        }
        let topic = self.topics.0.get_key_value(topic).map_or_else(|| topic.into(), |(known, _)| known.clone());
        self.topics.add(&topic, session.map, player);
        session.topics = session.topics.iter().cloned().chain([topic]).collect();
    }

    pub(super) fn unsubscribe(&mut self, player: PlayerId, topic: &str) {
        let Some(session) = self.sessions.get_mut(player) else { return };
        let kept: Box<[_]> = session.topics.iter().filter(|joined| ***joined != *topic).cloned().collect();
        if kept.len() < std::mem::replace(&mut session.topics, kept).len() {
            self.topics.remove(topic, session.map, player);
        }
    }

    pub(super) fn leave_topics(&mut self, player: PlayerId) {
        let Some(session) = self.sessions.get_mut(player) else { return };
        std::mem::take(&mut session.topics).iter().for_each(|topic| self.topics.remove(topic, session.map, player));
    }

    /// Comes before the session itself is moved.
    pub(super) fn move_topics(&mut self, player: PlayerId, to: MapKey) {
        let Some(session) = self.sessions.get(player) else { return };
        for topic in &session.topics {
            self.topics.remove(topic, session.map, player);
            self.topics.add(topic, to, player);
        }
    }

    pub(super) fn publish(&mut self, topic: &str, message: &Arc<Encoded>) {
        let mut unreachable = Vec::new();
        for (&map, audience) in self.topics.0.get(topic).into_iter().flatten() {
            let slot = &mut self.maps.slots[map];
            if !slot.admit_to_mailbox(LETTER_BYTES + message.size(), &self.settings.limits) {
                unreachable.extend(audience.iter());
            } else if let Some(Notice::Publications(last, run)) = slot.pending.notices.last_mut()
                && Arc::ptr_eq(last, audience)
            {
                run.push(message.clone());
            } else {
                self.maps.notify(map, Notice::Publications(audience.clone(), vec![message.clone()]), self.links.now);
            }
        }
        unreachable.into_iter().for_each(|player| self.cut_off(player));
    }
}
