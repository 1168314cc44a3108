//! Packs a player into a ticket for another shard, and unpacks it there. Both run game code, so both are login steps.

use super::{Claim, Decision, Effects, Exchange, LoginContext, Step, Verdict, Wait, erase};
use crate::protocol::control::Token;
use crate::store::shared::SharedQuery;
use crate::store::{Query, Reply};
use crate::{CharacterId, Farewell, Name, Player, Reason, Redirect, Result};
use anyhow::Context as _;
use mapbound_scene::host::{Abroad, Bytes, Place, Record, RecordId, Sealed, Snapshot, contain};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The two steps, for one player type.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    pub(crate) leave: fn(Emigrant) -> Exchange,
    pub(crate) arrive: fn(Token) -> Exchange,
}

/// A player who is on no map, and is bound for another shard.
pub(crate) struct Emigrant {
    pub(crate) to: Abroad,
    pub(crate) addresses: Vec<String>,
    pub(crate) state: Sealed,
    pub(crate) record: Option<Box<Record>>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) baggage: Baggage,
}

/// What the shard itself carries for a player.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Baggage {
    pub(crate) topics: Vec<Arc<str>>,
    /// Whole frames that no hook has had.
    pub(crate) input: Bytes,
    /// The destination's number for the seat that it keeps.
    pub(crate) visit: Option<u64>,
    /// How many shards have sent it on since it was last on a map.
    pub(crate) hops: u8,
}

/// A ticket that is ready to be stored.
pub(crate) struct Departure {
    pub(crate) ticket: Token,
    pub(crate) body: Vec<u8>,
    /// What a login has changed, which no map has committed.
    pub(crate) save: Option<(Record, Snapshot)>,
    pub(crate) addresses: Vec<String>,
    /// For a plain client.
    pub(crate) worded: Vec<u8>,
}

/// The body of a ticket.
#[derive(Serialize, Deserialize)]
struct Papers<P> {
    shard: String,
    place: Place,
    claims: Vec<Claim>,
    /// With the fencing number that it left with.
    character: Option<(CharacterId, Name, i64)>,
    baggage: Baggage,
    player: P,
}

impl Crossing {
    pub(crate) fn of<P: Player + Serialize + DeserializeOwned>() -> Self {
        Self { leave: leave::<P>, arrive: |ticket| erase(move |_| Ok(Step::<P>::redeem(ticket)), None) }
    }
}

impl Wait {
    /// Whether it is for the body of a ticket.
    pub(crate) fn redeems(&self) -> bool {
        matches!(self, Self::Store(query) if matches!(**query, Query::Shared(SharedQuery::Redeem(_))))
    }
}

fn leave<P: Player + Serialize + DeserializeOwned>(emigrant: Emigrant) -> Exchange {
    Box::new(move |call, _| {
        let verdict = match contain(|| pack::<P>(emigrant, call.services.store.save_bytes_max)) {
            Ok(Ok(departure)) => Verdict::Leave(Box::new(departure)),
            Ok(Err(error)) => Verdict::Failed { cause: format!("{error:#}"), panicked: false },
            Err(cause) => Verdict::Failed { cause, panicked: true },
        };
        (Effects::default(), verdict)
    })
}

fn pack<P: Player + Serialize + DeserializeOwned>(emigrant: Emigrant, save_bytes_max: usize) -> Result<Departure> {
    let Emigrant { to: Abroad { shard, place, visit }, addresses, state, record, claims, baggage } = emigrant;
    let mut player = *state.downcast::<P>().expect("a shard has one player type");
    let changed = player.saved().and_then(|saved| saved.is_changed().then_some(saved));
    let save = record.as_deref().zip(changed);
    let save = save.map(|(record, saved)| saved.snapshot(save_bytes_max).map(|it| (record.clone(), it))).transpose()?;
    let character = record.and_then(|record| match record.id {
        RecordId::Character(id, name) => Some((id, name, record.fence)),
        RecordId::Scene(_) => None,
    });
    let mut ticket = Token::default();
    getrandom::fill(&mut ticket.0).expect("the system has a source of secure random numbers");
    let to = Redirect { shard: &shard, addresses: &addresses, ticket: &hex::encode(ticket.0) };
    let worded = Farewell::collect(|out| P::redirect(&to, out));
    let papers = Papers { shard, place, claims, character, baggage: Baggage { visit, ..baggage }, player };
    let body = Snapshot::encode(0, &papers, 2 * save_bytes_max).context("the player cannot go to another shard")?;
    Ok(Departure { ticket, body: body.bytes.into(), save, addresses, worded })
}

impl<P: Player + Serialize + DeserializeOwned> Step<P> {
    /// Lets in the player that another shard has sent here, for a plain client that brings the ticket of a
    /// [redirect](Player::redirect). A ticket that is wrong, spent or too old ends the login with [`Reason::BadTicket`].
    pub fn ticket(ticket: &str) -> Self {
        let mut token = Token::default();
        match hex::decode_to_slice(ticket, &mut token.0) {
            Ok(()) => Self::redeem(token),
            Err(_) => Self::bad_ticket(),
        }
    }

    fn bad_ticket() -> Self {
        Self(Decision::Close(Reason::BadTicket))
    }

    fn redeem(ticket: Token) -> Self {
        Self::ask(Query::Shared(SharedQuery::Redeem(ticket)), |login, reply| {
            let Reply::Ticket(Some(body)) = reply else { return Ok(Self::bad_ticket()) };
            let papers = Snapshot { version: 0, bytes: body.into() }.decode();
            Ok(Self::unpack(login, papers.context("a player from another shard cannot be read")?))
        })
    }

    fn unpack(login: &mut LoginContext, papers: Papers<P>) -> Self {
        let Papers { shard, place, claims, character, baggage, mut player } = papers;
        // Another shard may have a map of that number, whose scene was never asked.
        if login.call.services.shard.as_ref().is_none_or(|(name, _)| *name != shard) {
            return Self::bad_ticket();
        }
        login.effects.baggage = Some(Box::new(baggage));
        let Some((character, name, left_with)) = character else {
            return Self::then(|_| Ok(Self::enter(place, player))).claiming(claims);
        };
        let id = RecordId::Character(character, name);
        let load = Self::ask(Query::Claim(id.clone()), move |login, reply| {
            let found = if let Reply::Claimed(found) = reply { found } else { None };
            // Any other number means that it has been played since, so the rest of this player is stale.
            let Some((fence, snapshot)) = found.filter(|(fence, _)| *fence == left_with + 1) else {
                return Ok(Self(Decision::Close(Reason::TakenOver)));
            };
            let saved = player.saved().with_context(|| format!("serde has skipped the `Saved` state of {id}"))?;
            if let Err(error) = saved.reload(&snapshot) {
                return Ok(Self::unreadable(&id, &error));
            }
            login.loaded = Some(Record { id, fence, kind: saved.kind() });
            Ok(Self::enter(place, player))
        });
        load.claiming(claims)
    }
}
