//! Finds the saved state that each hook has changed, and commits it.
//!
//! Committing only encodes the state into the turn's one transaction. The store writes that on its own thread.

use super::guard::contain;
use super::map::Stage;
use super::{Cause, Hook, Ledger, Owner, Record, RecordId, Snapshot};
use crate::save::LOADED;
use crate::{AnySaved, Player, PlayerId, Result, Scene};
use anyhow::Context as _;

/// A player whose state is out of its seat, as it is in its own hook and while it leaves.
pub(super) type Lent<'a, P> = Option<(PlayerId, &'a mut P)>;

/// No player's id has all these bits set.
const SCENE_STAMP: u64 = u64::MAX - 1;

/// Tells whether it has changed since this was last called for it. Stored state that has gone may be another's now.
#[inline]
fn take_change(saved: Option<&mut dyn AnySaved>, owner: Owner, ledger: &Ledger) -> bool {
    let Some(saved) = saved else { return ledger.record(owner).is_some() };
    let stamp = owner.map_or(SCENE_STAMP, PlayerId::to_bits);
    ![stamp, LOADED].contains(&std::mem::replace(saved.mark(), stamp))
}

impl<S: Scene> Stage<S> {
    /// Follows each hook that returns. An `Err` is the message of a panic.
    #[inline]
    pub(super) fn note_changes(&mut self, mut lent: Lent<S::Player>, owner: Owner, scene: bool) -> Result<(), String> {
        let (now, about, ledger) = (self.cx.now(), self.cx.cause.about(), &mut self.cx.ledger);
        if ledger.rules.is_none() {
            return Ok(());
        }
        contain(|| {
            let mut note = |id, player: &mut S::Player| {
                if take_change(player.saved(), Some(id), ledger) {
                    ledger.join(Some(id), now);
                }
            };
            lent.iter_mut().for_each(|(id, player)| note(*id, player));
            self.players.each_borrowed(note);
            if scene && take_change(self.scene.as_mut().and_then(S::saved), None, ledger) {
                ledger.join(None, now);
            }
        })?;
        if !ledger.hook.is_empty() {
            // A tuple or a commit goes with its hook's owner and player, even if this hook has not changed them.
            ledger.join(owner, now);
            about.filter(|&id| self.players.get(id).is_some()).inspect(|&id| ledger.join(Some(id), now));
            ledger.hasten();
        }
        Ok(())
    }

    /// Commits the groups that are due.
    #[inline]
    pub(super) fn commit_due(&mut self) {
        while let Some((_, group)) = self.cx.ledger.first_due().filter(|first| first.0 <= self.cx.now()) {
            self.commit(group, None);
            self.settle();
        }
    }

    /// Commits an owner that is about to go, and those linked to it. Tells whether its state is still good.
    pub(super) fn commit_owner(&mut self, owner: Owner, lent: Lent<S::Player>) -> bool {
        self.cx.ledger.group_of(owner).is_none_or(|group| self.commit(group, lent))
    }

    /// State that cannot be encoded is treated as a panic is: all of its group falls back to its last commit.
    fn commit(&mut self, group: usize, mut lent: Lent<S::Player>) -> bool {
        self.begin_hook(Hook::Save, Cause::Map);
        let (ledger, mut saves) = (&self.cx.ledger, Vec::new());
        let bytes_max = ledger.expect_store().bytes_max;
        let mut latest = None;
        let mut encode = |owner: Owner, record: &Record| {
            latest = owner;
            let saved = match (owner, &mut lent) {
                (None, _) => self.scene.as_mut().and_then(S::saved),
                (Some(id), Some((lent, player))) if id == *lent => player.saved(),
                (Some(id), _) => self.players.unnoticed(id).and_then(Player::saved),
            };
            let saved = saved.filter(|saved| saved.kind() == record.kind);
            saves
                .push((record.clone(), saved.context("`saved` no longer gives what was loaded")?.snapshot(bytes_max)?));
            Ok(())
        };
        let mut stored = ledger.members(group).iter().filter_map(|&owner| Some((owner, ledger.record(owner)?)));
        let outcome: Result<Result, _> = contain(|| {
            stored.try_for_each(|(owner, record)| {
                Result::<()>::with_context(encode(owner, record), || format!("{} cannot be saved", record.id))
            })
        });
        if let Err(cause) = outcome.and_then(|encoded| encoded.map_err(|error| format!("{error:#}"))) {
            // Otherwise a player who can outgrow its save could close any map whose scene it has changed.
            self.cx.cause = Cause::asked_by(latest);
            self.cx.ledger.current = Some(group);
            self.taint(cause, false);
            return false;
        }
        let is_scene = |save: &&(Record, Snapshot)| matches!(save.0.id, RecordId::Scene(_));
        self.stored = saves.iter().find(is_scene).map(|save| save.1.clone()).or(self.stored.take());
        self.cx.output.transaction.saves.append(&mut saves);
        self.cx.output.transaction.append(self.cx.ledger.remove(group).rest);
        true
    }

    /// Drops the uncommitted changes of `tainted` and of the running hook, and adds all who are linked to those.
    pub(super) fn roll_back(&mut self, tainted: &mut Vec<Owner>) {
        let (ledger, mut lost) = (&mut self.cx.ledger, Vec::new());
        let mut undone = std::mem::take(&mut ledger.hook);
        for owner in std::iter::once(None).chain(tainted.iter().copied().map(Some)) {
            if let Some(group) = owner.map_or(ledger.current, |owner| ledger.group_of(owner)) {
                let group = ledger.remove(group);
                undone.append(group.rest);
                lost.extend(group.members);
            }
        }
        let records = lost.iter().filter_map(|&owner| ledger.record(owner));
        self.cx.output.transaction.undone.extend(records.map(|record| record.id.clone()));
        tainted.append(&mut lost);
        self.cx.output.commands.extend(undone.taken.into_iter().map(super::Command::Forget));
    }

    /// Tells the players who have not heard that play has paused, or goes on.
    pub(super) fn announce_pause(&mut self) {
        for id in self.everyone() {
            let paused = self.paused;
            if self.players.seats.get_mut(&id).is_some_and(|seat| std::mem::replace(&mut seat.paused, paused) != paused)
            {
                self.player_hook(Hook::PlayerPause, id, |player, cx| player.on_pause(cx, paused));
                self.settle();
            }
        }
    }
}
