//! The steps of a login that deal with accounts and their characters in the store.

use super::{Claim, Decision, LoginContext, Step, Wait};
use crate::store::shared::{SharedQuery, name_key};
use crate::store::{AccountRow, Query, Reply};
use crate::{AccountId, AnySaved, CharacterId, Name, Player, Reason, Result, Save, Saved};
use mapbound_scene::host::{Record, RecordId};
use std::any::TypeId;

/// An account whose owner has just proved who they are, with [`Step::password`] or [`Step::token`].
#[derive(Clone, Debug)]
pub struct Account {
    id: AccountId,
    name: String,
    characters: Vec<(CharacterId, Name)>,
}

/// Why a character was not created. `Display` gives a sentence that is safe to show to the player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CreateError {
    /// Some character has that name.
    #[error("that name is taken")]
    NameTaken,
    /// The account has `store.characters_per_account_max`.
    #[error("the account has as many characters as it may")]
    TooMany,
}

impl Account {
    /// Its number in the store.
    pub fn id(&self) -> AccountId {
        self.id
    }

    /// The name that it was registered with, or its token's subject.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its characters, oldest first.
    pub fn characters(&self) -> &[(CharacterId, Name)] {
        &self.characters
    }

    fn find(&self, name: &Name) -> Option<(CharacterId, Name)> {
        self.characters.iter().find(|it| it.1 == *name).cloned()
    }
}

impl From<AccountRow> for Account {
    fn from(AccountRow { id, name, characters, .. }: AccountRow) -> Self {
        Self { id, name, characters }
    }
}

const NO_SUCH_CHARACTER: &str = "the account has no such character";

/// All but `guest` need a game [with a store](crate::Game::with_store). While that is failing they end the login with
/// [`Reason::StoreDown`]. None holds a thread while it waits.
impl<P: Player> Step<P> {
    /// Claims `name` for a guest and runs `step`, unless the name is online or is a stored character's. It writes
    /// nothing.
    pub fn guest(name: &Name, step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static) -> Self {
        let name = name.clone();
        Self::ask(Query::FindCharacter(name.clone()), move |_, reply| {
            Ok(match reply {
                Reply::Character(None) => Self::then(step).claiming(vec![Claim::Name(name)]),
                _ => Self::refuse("that name is registered; log in with its password"),
            })
        })
    }

    /// Loads the account's character of this name for `step`, which should put it in the player that it
    /// [enters](Self::enter) with.
    ///
    /// A session that has the account is first ended with [`Reason::TakenOver`], so the state is the newest; see
    /// [`LoginContext::aim_at`]. A save that cannot be read ends the login with [`Reason::UnreadableSave`].
    pub fn play<T: Save>(
        account: &Account,
        name: &Name,
        step: impl FnOnce(&mut LoginContext, Saved<T>) -> Result<Self> + Send + 'static,
    ) -> Self {
        let Some((character, name)) = account.find(name) else { return Self::refuse(NO_SUCH_CHARACTER) };
        let (claims, id) =
            (vec![account.id.into(), character.into(), (&name).into()], RecordId::Character(character, name));
        let load = Self::ask(Query::Claim(id.clone()), move |login, reply| {
            let Reply::Claimed(Some((fence, snapshot))) = reply else { return Ok(Self::refuse(NO_SUCH_CHARACTER)) };
            match Saved::load(&snapshot) {
                Ok(saved) => {
                    login.loaded = Some(Record { id, fence, kind: TypeId::of::<T>() });
                    step(login, saved)
                }
                Err(error) => Ok(Self::unreadable(&id, &error)),
            }
        });
        load.claiming(claims)
    }

    /// Like [`play`](Self::play), but first creates the character as `new` if the account lacks it. If it cannot,
    /// the login is refused with the [`CreateError`].
    pub fn play_or_create<T: Save>(
        account: &Account,
        name: &Name,
        new: T,
        step: impl FnOnce(&mut LoginContext, Saved<T>) -> Result<Self> + Send + 'static,
    ) -> Self {
        if account.find(name).is_some() {
            return Self::play(account, name, step);
        }
        let wanted = name.clone();
        Self::create_character(account, name, new, move |_, account, created| {
            Ok(created.map_or_else(Self::refuse, |_| Self::play(&account, &wanted, step)))
        })
    }

    /// Stores a new character, and gives `step` the account as it then is. If a guest is using the name, the login
    /// ends with [`Reason::AlreadyOnline`].
    pub fn create_character<T: Save>(
        account: &Account,
        name: &Name,
        state: T,
        step: impl FnOnce(&mut LoginContext, Account, Result<CharacterId, CreateError>) -> Result<Self> + Send + 'static,
    ) -> Self {
        let (id, name, had) = (account.id, name.clone(), account.find(name).is_some());
        Self::unless_guest(name.clone(), move |login| {
            let store = &login.call.services.store;
            let (state, most) = (Saved::new(state).snapshot(store.save_bytes_max)?, store.characters_per_account_max);
            let create = Query::CreateCharacter { account: id, name: name.clone(), state, most };
            Ok(Self::ask_for_account(create, move |login, account| {
                let created = match account.find(&name) {
                    Some((character, _)) if !had => Ok(character),
                    None if account.characters.len() >= most => Err(CreateError::TooMany),
                    _ => Err(CreateError::NameTaken),
                };
                step(login, account, created)
            }))
        })
    }

    /// Deletes the account's character of this name for good, and gives `step` the account as it then is. A session
    /// that has the account is ended first, as in [`play`](Self::play).
    pub fn delete_character(
        account: &Account,
        name: &Name,
        step: impl FnOnce(&mut LoginContext, Account) -> Result<Self> + Send + 'static,
    ) -> Self {
        let Some((character, _)) = account.find(name) else { return Self::refuse(NO_SUCH_CHARACTER) };
        let delete = Self::ask_for_account(Query::DeleteCharacter(account.id, character), move |login, account| {
            login.loaded.take_if(|loaded| loaded.id.character() == Some(character));
            step(login, account)
        });
        delete.claiming(vec![account.id.into()])
    }

    /// Runs `step`, which may register `name`, unless a guest anywhere in the world has it.
    pub(super) fn unless_guest(
        name: Name,
        step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::after(Wait::NoGuest(name.clone()), move |login| {
            let Some((_, own)) = login.call.services.shard else { return step(login) };
            Ok(Self::ask(Query::Shared(SharedQuery::Locate(name_key(&name))), move |login, reply| {
                if !matches!(reply, Reply::Holdings(found) if found.iter().any(|holding| holding.lease != own)) {
                    return step(login);
                }
                Ok(Self::ask(Query::FindCharacter(name), |login, reply| match reply {
                    Reply::Character(None) => Ok(Self(Decision::Close(Reason::AlreadyOnline))),
                    _ => step(login),
                }))
            }))
        })
    }

    pub(super) fn unreadable(id: &RecordId, error: &crate::Error) -> Self {
        tracing::error!(error = ?format!("{error:#}"), "the save of {id} cannot be read, and is untouched");
        Self(Decision::Close(Reason::UnreadableSave))
    }

    pub(super) fn ask_for_account(
        query: Query,
        step: impl FnOnce(&mut LoginContext, Account) -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::ask(query, move |login, reply| match reply {
            Reply::Account(Some(row)) => step(login, row.into()),
            _ => anyhow::bail!("the account is no longer in the store"),
        })
    }

    pub(super) fn ask(
        query: Query,
        step: impl FnOnce(&mut LoginContext, Reply) -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::after(Wait::Store(Box::new(query)), move |login| {
            let reply = login.reply.take().expect("a query is answered");
            step(login, reply)
        })
    }
}
