//! Passwords: hashed with Argon2id on threads of their own, with limits on guessing.
//!
//! The limits are checked just before each hash, so attempts made side by side pass them by one for each thread at most.

use super::{Account, Decision, LoginContext, Step, Wait};
use crate::config::Passwords as Settings;
use crate::link::household;
use crate::store::{AccountRow, NewAccount, Query, Reply};
use crate::tally::Tally;
use crate::{Name, Player, Reason, Result};
use anyhow::Context as _;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{Error, PasswordHasher, PasswordVerifier};
use argon2::{Argon2, Params};
use parking_lot::Mutex;
use std::net::IpAddr;
use std::time::Duration;
use unicode_normalization::UnicodeNormalization;

const PASSWORD_BYTES_MAX: usize = 1024;
const BAD_LENGTH: &str = "a password must have 1 to 1024 bytes";

/// How long an address stays familiar to an account that has logged in from it.
const FAMILIAR_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    FailureFrom(IpAddr),
    /// Strangers share one count, so that they cannot lock the owner out of a familiar address.
    FailureAt(Name, Option<IpAddr>),
    RegistrationFrom(IpAddr),
}

pub(super) struct Passwords {
    hasher: Argon2<'static>,
    settings: Settings,
    marks: Mutex<Tally<Mark>>,
    familiar: Mutex<Tally<(Name, IpAddr)>>,
}

/// A name and a password on their way through the steps.
struct Attempt {
    name: Name,
    password: String,
    registers: bool,
}

impl Passwords {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let params = |kib| Params::new(kib, Params::DEFAULT_T_COST, 1, None).ok();
        let params = settings.memory_kib.try_into().ok().and_then(params);
        let hasher = params.context("`passwords.memory_kib` must be from 8 to 4294967295")?.into();
        let (marks, familiar) = (Mutex::new(Tally::new(settings.window)), Mutex::new(Tally::new(FAMILIAR_FOR)));
        Ok(Self { hasher, settings: settings.clone(), marks, familiar })
    }

    fn hash(&self, password: &str) -> Result<String> {
        Ok(self.hasher.hash_password(password.as_bytes())?.to_string())
    }

    /// The reason to refuse, unless `stored` is the password's hash.
    fn check(&self, login: &LoginContext, attempt: &Attempt, stored: Option<&str>) -> Result<Option<Reason>> {
        let (now, from) = (login.call.now, household(login.address()).unwrap_or(login.address()));
        let pair = (attempt.name.clone(), from);
        let familiar = self.familiar.lock().count(&pair, now) > 0;
        let limits = [
            (Mark::FailureFrom(from), self.settings.failures_per_address_max),
            (Mark::FailureAt(attempt.name.clone(), familiar.then_some(from)), self.settings.failures_per_account_max),
        ];
        if limits.iter().any(|(mark, most)| self.marks.lock().count(mark, now) >= *most) {
            return Ok(Some(Reason::TooManyAttempts));
        }
        let verified = match stored {
            Some(stored) => self.hasher.verify_password(attempt.password.as_bytes(), &PasswordHash::new(stored)?),
            // An unknown name takes as long as a known one.
            None => self.hash(&attempt.password).map(|_| Err(Error::PasswordInvalid))?,
        };
        if let Err(Error::PasswordInvalid) = verified {
            limits.into_iter().for_each(|(mark, _)| self.marks.lock().add(mark, now));
            return Ok(Some(Reason::WrongPassword));
        }
        verified?;
        self.welcome(login, &attempt.name);
        Ok(None)
    }

    fn welcome(&self, login: &LoginContext, name: &Name) {
        let pair = (name.clone(), household(login.address()).unwrap_or(login.address()));
        let mut familiar = self.familiar.lock();
        if familiar.count(&pair, login.call.now) == 0 {
            familiar.add(pair, login.call.now);
        }
    }

    /// Counts a new account against its address, unless that has made too many.
    fn may_register(&self, login: &LoginContext) -> bool {
        let Some(mark) = household(login.address()).map(Mark::RegistrationFrom) else { return true };
        let mut marks = self.marks.lock();
        let allowed = marks.count(&mark, login.call.now) < self.settings.registrations_per_address_max;
        allowed.then(|| marks.add(mark, login.call.now)).is_some()
    }
}

/// The same password may be composed differently by another keyboard.
fn normalise(password: &str) -> Option<String> {
    (1..=PASSWORD_BYTES_MAX).contains(&password.len()).then(|| password.nfkc().collect())
}

impl<P: Player> Step<P> {
    /// Gives `step` the account with this name and password. Otherwise the login ends with
    /// [`Reason::WrongPassword`] or, after too many of those, [`Reason::TooManyAttempts`].
    pub fn password(
        name: &Name,
        password: &str,
        step: impl FnOnce(&mut LoginContext, Account) -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::sign_in(name, password, false, step)
    }

    /// Like [`password`](Self::password), but first makes the account if nobody has that name.
    pub fn password_or_register(
        name: &Name,
        password: &str,
        step: impl FnOnce(&mut LoginContext, Account) -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::sign_in(name, password, true, step)
    }

    /// Changes the account's password, and then runs `step`. A token's account cannot be reached by a password.
    pub fn set_password(
        account: &Account,
        password: &str,
        step: impl FnOnce(&mut LoginContext, Account) -> Result<Self> + Send + 'static,
    ) -> Self {
        let (id, Some(password)) = (account.id(), normalise(password)) else { return Self::refuse(BAD_LENGTH) };
        Self::after(Wait::Hasher, move |login| {
            Ok(Self::ask_for_account(Query::SetPassword(id, login.call.services.passwords.hash(&password)?), step))
        })
    }

    fn sign_in(
        name: &Name,
        password: &str,
        registers: bool,
        step: impl FnOnce(&mut LoginContext, Account) -> Result<Self> + Send + 'static,
    ) -> Self {
        let Some(password) = normalise(password) else { return Self::refuse(BAD_LENGTH) };
        Self::look_up(Attempt { name: name.clone(), password, registers }, None, Box::new(step))
    }

    /// With a `hash`, it makes the account. Another login may have made it first.
    fn look_up(attempt: Attempt, hash: Option<String>, step: Next<P>) -> Self {
        let create = hash.clone().map(|hash| NewAccount { name: attempt.name.to_string(), password: Some(hash) });
        Self::ask(Query::Account { key: format!("name:{}", attempt.name.key()), create }, move |login, reply| {
            let row = if let Reply::Account(row) = reply { row } else { None };
            match row {
                Some(row) if hash.is_some() && row.password == hash => {
                    login.call.services.passwords.welcome(login, &attempt.name);
                    step(login, row.into())
                }
                row => Ok(Self::after(Wait::Hasher, move |login| Self::judge(login, attempt, row, step))),
            }
        })
    }

    fn judge(login: &LoginContext, attempt: Attempt, row: Option<AccountRow>, step: Next<P>) -> Result<Self> {
        let passwords = &login.call.services.passwords;
        if row.is_none() && attempt.registers {
            if !passwords.may_register(login) {
                return Ok(Self(Decision::Close(Reason::TooManyAttempts)));
            }
            let hash = passwords.hash(&attempt.password)?;
            return Ok(Self::unless_guest(attempt.name.clone(), |_| Ok(Self::look_up(attempt, Some(hash), step))));
        }
        let refusal = passwords.check(login, &attempt, row.as_ref().and_then(|row| row.password.as_deref()))?;
        Ok(match (refusal, row) {
            (None, Some(row)) => Self::then(move |login| step(login, row.into())),
            (refusal, _) => Self(Decision::Close(refusal.unwrap_or(Reason::WrongPassword))),
        })
    }
}

type Next<P> = Box<dyn FnOnce(&mut LoginContext, Account) -> Result<Step<P>> + Send>;
