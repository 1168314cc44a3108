//! Gives each player's messages to the hooks, and keeps them while the player's input is held.

use super::map::Stage;
use super::{Cause, Command, Hook};
use crate::{Flow, Player, PlayerId, Reason, Scene};
use mapbound_protocol::{decode, frame};
use std::time::Duration;

/// Past this much held input the socket goes unread. Below it, reading on is how a disconnect is noticed.
const UNREAD_BYTES_MAX: usize = 4096;

/// How long a client that has gone stays in the world for the sake of held input that makes no progress.
const LAST_INPUT_PATIENCE: Duration = Duration::from_secs(30);

/// What a player sent while held.
#[derive(Default)]
pub(super) struct Unread {
    pub(super) frames: Vec<u8>,
    /// What ended the stream behind those frames, and when to stop waiting for them.
    ending: Option<(Reason, Duration)>,
    paused: bool,
}

impl Unread {
    pub(super) fn new(frames: Vec<u8>) -> Self {
        Self { frames, ..Self::default() }
    }
}

impl<S: Scene> Stage<S> {
    #[inline]
    pub(super) fn receive(&mut self, from: PlayerId, frames: &[u8]) {
        let behind = !self.unread.is_empty() && self.unread.contains_key(&from);
        let rest = if behind { frames } else { self.handle_frames(from, frames) };
        if !rest.is_empty() {
            self.unread.entry(from).or_default().frames.extend_from_slice(rest);
            self.update_pause(from);
        }
    }

    /// Ends a session at the shard's request. The end of the stream waits for the input before it, and for the
    /// work that the last message has started.
    pub(super) fn receive_ending(&mut self, id: PlayerId, reason: Reason) {
        let unfinished = self.unread.contains_key(&id) || self.cx.waits.is_finishing(id);
        if unfinished && matches!(reason, Reason::Disconnected | Reason::BadFrame) {
            self.unread.entry(id).or_default().ending = Some((reason, self.cx.now() + LAST_INPUT_PATIENCE));
        } else {
            self.cx.endings.push_back((id, reason));
        }
    }

    /// Goes on with the input of players who are no longer held.
    pub(super) fn resume_input(&mut self) {
        for id in self.unread.keys().copied().collect::<Vec<_>>() {
            let Some(mut frames) = self.unread.get_mut(&id).map(|it| std::mem::take(&mut it.frames)) else { continue };
            let handled = frames.len() - self.handle_frames(id, &frames).len();
            let Some(unread) = self.unread.get_mut(&id) else { continue };
            frames.drain(..handled);
            let done = frames.is_empty() && !(unread.ending.is_some() && self.cx.waits.is_finishing(id));
            unread.frames = frames;
            if let Some((_, give_up_at)) = unread.ending.as_mut().filter(|_| handled > 0) {
                *give_up_at = self.cx.now() + LAST_INPUT_PATIENCE;
            }
            let ending = unread.ending.take_if(|(_, give_up_at)| done || *give_up_at <= self.cx.now());
            self.update_pause(id);
            if done {
                self.unread.swap_remove(&id);
            }
            self.cx.endings.extend(ending.map(|(reason, _)| (id, reason)));
            self.settle();
        }
    }

    fn update_pause(&mut self, id: PlayerId) {
        let Unread { frames, paused, .. } = &mut self.unread[&id];
        if *paused != (frames.len() > UNREAD_BYTES_MAX) {
            *paused = !*paused;
            self.cx.output.commands.push(Command::Pause(id, *paused));
        }
    }

    /// Handles frames until the player is held, and gives the rest. A player who has left has no rest.
    #[inline]
    fn handle_frames<'a>(&mut self, from: PlayerId, mut frames: &'a [u8]) -> &'a [u8] {
        while let Ok(Some((body, rest))) = frame::split(frames, usize::MAX) {
            if self.players.get(from).is_none() {
                break;
            }
            if !body.is_empty() {
                if self.is_held(from) {
                    return frames;
                }
                self.handle_message(from, body);
                self.settle();
            }
            frames = rest;
        }
        &[]
    }

    #[inline]
    pub(super) fn is_held(&self, id: PlayerId) -> bool {
        self.paused || self.closing.is_some() || self.cx.waits.holds_input(id) || self.cx.travelling.contains(&id)
    }

    /// Each hook decodes inside its own guard, since a game may write `Decode` by hand.
    fn handle_message(&mut self, from: PlayerId, body: &[u8]) {
        let mut unreadable = None;
        let mut read = || decode(body).map_err(|error| unreadable = Some(error)).ok();
        let passed = !self.cx.scene_listens || {
            let flow = self.scene_hook(Hook::SceneMessage, Cause::About(from), |scene, cx, players| {
                read().map_or(Ok(Flow::Done), |message| scene.on_message(cx, players, from, message))
            });
            matches!(flow, Ok(Some(Flow::Pass)))
        };
        if passed {
            self.player_hook(Hook::PlayerMessage, from, |player, cx| {
                read().map_or(Ok(()), |message| player.on_message(cx, message))
            });
        }
        if let Some(error) = unreadable {
            self.cx.endings.push_back((from, Reason::BadMessage(error)));
        }
    }
}
