//! Extends this shard's claims to the whole world: a login goes on only once the database holds them for this shard.
//!
//! A release is written in the same log as the saves, and after them. So whoever holds a character next loads all of it.

use crate::hub::Hub;
use crate::hub::claims::Holder;
use crate::hub::journal::Asker;
use crate::hub::logins::Stage;
use crate::link::{ConnectionId, Net, Owner};
use crate::login::{Claim, Verdict};
use crate::store::Query;
use crate::store::shared::{Holding, SharedQuery, character_key, name_key};
use crate::{AccountId, CharacterId, Reason};
use mapbound_scene::host::RecordId;
use std::time::Duration;

/// The pause before a login asks again. It doubles from the first to the last.
const RETRY_AFTER: [Duration; 2] = [Duration::from_millis(25), Duration::from_secs(1)];

/// How often a login asks for a name whose holder may just have left. That takes about 400 ms.
const TRIES_FOR_A_NAME: u32 = 5;

/// A finished step that waits for the database to hold its claims.
pub(in crate::hub) struct Hold {
    verdict: Verdict,
    tries: u32,
}

pub(super) fn key(claim: &Claim) -> String {
    match claim {
        Claim::Id(_) => unreachable!("nobody claims a session"),
        Claim::Name(name) => name_key(name),
        Claim::Character(id) => character_key(*id),
        Claim::Account(AccountId(id)) => format!("account:{id}"),
    }
}

pub(in crate::hub) fn scene_key(record: &RecordId) -> String {
    let RecordId::Scene(key) = record else { unreachable!("a map's save is a scene's") };
    format!("scene:{key}")
}

/// The claim behind a key that a login can take over.
fn contested(key: &str) -> Option<Claim> {
    match key.split_once(':')? {
        ("character", id) => Some(CharacterId(id.parse().ok()?).into()),
        ("account", id) => Some(AccountId(id.parse().ok()?).into()),
        _ => None,
    }
}

impl<N: Net> Hub<N> {
    pub(in crate::hub) fn release(&mut self, claims: &[Claim]) {
        self.claims.release(claims);
        if self.cluster.is_some() {
            claims.iter().for_each(|claim| self.journal.release(key(claim), self.links.now));
        }
    }

    /// Follows `verdict` once no other shard has any of the login's claims.
    pub(in crate::hub) fn hold(&mut self, id: ConnectionId, verdict: Verdict) {
        self.logins.set_stage(id, Stage::Holding(Box::new(Hold { verdict, tries: 0 })));
        self.ask_for_hold(id);
    }

    fn ask_for_hold(&mut self, id: ConnectionId) {
        let Some(attempt) = self.logins.attempts.get(&id) else { return };
        if self.journal.refuses_logins() {
            return self.abandon_login(id, &Reason::StoreDown);
        }
        let keys: Vec<_> = attempt.claims.iter().map(key).collect();
        let take_over = keys.iter().filter(|key| attempt.passage.takes_over() && contested(key).is_some());
        let query = SharedQuery::Hold { take_over: take_over.cloned().collect(), keys };
        self.journal.ask(Asker::Login(id), Query::Shared(query));
    }

    pub(in crate::hub) fn handle_hold(&mut self, id: ConnectionId, mut hold: Box<Hold>, others: &[Holding]) {
        // It may have been evicted in this very turn.
        if self.links.owner(id) != Some(Owner::Login) {
            self.discard(hold);
            return self.forget_login(id);
        }
        let strongest = others.iter().max_by_key(|holding| contested(&holding.key).is_some());
        let Some(Holding { key, lease, shard }) = strongest else { return self.follow(id, hold.verdict) };
        let (is_name, takes_over) = (contested(key).is_none(), self.logins.attempts[&id].passage.takes_over());
        // The holds of a shard that is down are about to be revoked.
        let is_kept = is_name && hold.tries + 1 >= TRIES_FOR_A_NAME && self.cluster().directory.find(shard).is_some();
        let retry_at = self.now() + RETRY_AFTER[1].min(RETRY_AFTER[0] * (1 << hold.tries.min(16)));
        hold.tries += 1;
        self.logins.set_stage(id, Stage::Holding(hold));
        if is_kept || !takes_over {
            return self.abandon_login(id, if is_name { &Reason::AlreadyOnline } else { &Reason::TakenOver });
        } else if !is_name {
            self.ask_for_renewals(Some(*lease));
        }
        self.cluster().retries.insert((retry_at, id));
    }

    pub(super) fn retry_holds(&mut self) {
        while let Some(&(at, id)) = self.cluster().retries.first()
            && at <= self.now()
        {
            self.cluster().retries.pop_first();
            self.ask_for_hold(id);
        }
    }

    /// Ends whatever has a key that a login on another shard wants.
    pub(super) fn give_way(&mut self, key: String) {
        match contested(&key).and_then(|claim| self.claims.held.get(&claim)) {
            Some(&Holder::Session(player)) => self.oust(player),
            // The news may be of an earlier hold than the one that this login waits for.
            Some(Holder::Login(id)) if matches!(self.logins.attempts[id].stage, Stage::Holding(_)) => {}
            Some(&Holder::Login(id)) => self.abandon_login(id, &Reason::TakenOver),
            None => {}
        }
    }
}
