//! The SQL of each query. None needs an answer before it sends its next statement, so a batch's all go out together.

use super::session::{Call, call};
use crate::hub::BanChange;
use crate::store::shared::{Holding, LeaseId, SharedQuery};
use crate::store::{AccountRow, NewAccount, Query, Reply, bans, millis};
use crate::{AccountId, Ban, CharacterId, Name, Result};
use mapbound_scene::host::{RecordId, Snapshot};
use tokio_postgres::Row;

macro_rules! account_where {
    ($condition:literal) => {
        concat!(
            "SELECT a.id, a.name, a.password, c.id, c.name
             FROM accounts a LEFT JOIN characters c ON c.account = a.id WHERE ",
            $condition,
            " ORDER BY c.id"
        )
    };
}

/// `ON CONFLICT` would use up a number at each login.
const CREATE_ACCOUNT: &str = "
    INSERT INTO accounts (key, name, password) SELECT $1, $2, $3
    WHERE NOT EXISTS (SELECT FROM accounts WHERE key = $1)";

const CREATE_CHARACTER: &str = "
    INSERT INTO characters (account, key, name, version, state) SELECT id, $2, $3, $4, $5 FROM accounts WHERE id = $1
    AND (SELECT count(*) FROM characters WHERE account = $1) < $6
    AND NOT EXISTS (SELECT FROM characters WHERE key = $2)";

const CLAIM_CHARACTER: &str = "UPDATE characters SET fence = fence + 1 WHERE id = $1 RETURNING fence, version, state";

const CLAIM_SCENE: &str =
    "UPDATE scenes SET fence = fence + 1 WHERE digest = sha256($1) RETURNING fence, version, state";

const ADD_BAN: &str = "
    INSERT INTO bans (key, target, account, until, note)
    VALUES ($1, $2, (SELECT account FROM characters WHERE key = $3), $4, $5)";

const LIST_BANS: &str =
    "SELECT key, target, account, until, note FROM bans WHERE until IS NULL OR until > $1 ORDER BY id";

/// `$3` is what the shard has on loan, `$4` is how many more it wants, and `$5` is how many to read.
/// The bound on `id` keeps a long queue from being read to its end.
const LEND_TUPLES: &str = "
    WITH found AS (
        SELECT id, value FROM tuples WHERE key = $1 AND (expires IS NULL OR expires > $6)
        AND id NOT IN (SELECT unnest($3::bigint[]))
        AND (lease IS NULL OR lease NOT IN (SELECT id FROM leases WHERE id <> $2)) ORDER BY id LIMIT $5
    ), kept AS (
        SELECT unnest($3::bigint[]) AS id UNION ALL (SELECT id FROM found ORDER BY id LIMIT $4)
    ), lent AS (
        UPDATE tuples SET lease = $2 WHERE key = $1 AND id <= (SELECT max(id) FROM kept)
        AND id = ANY (ARRAY(SELECT id FROM kept)) AND (lease IS NULL OR lease NOT IN (SELECT id FROM leases))
    ), returned AS (
        UPDATE tuples SET lease = NULL WHERE key = $1 AND lease = $2 AND id NOT IN (SELECT id FROM kept)
    )
    SELECT id, value FROM found ORDER BY id";

const HOLD: &str = "
    WITH others AS (
        SELECT h.key, h.lease, l.name FROM holds h JOIN leases l ON l.id = h.lease
        WHERE h.digest = ANY (ARRAY(SELECT sha256(k) FROM unnest($1::bytea[]) k)) AND h.lease <> $3
    ), asked AS (
        UPDATE holds SET wanted = true
        WHERE digest = ANY (ARRAY(SELECT sha256(key) FROM others WHERE key = ANY ($2))) AND NOT wanted
    ), voided AS (
        UPDATE tickets SET body = '' WHERE key = ANY ($2) AND NOT EXISTS (SELECT FROM others)
    ), held AS (
        INSERT INTO holds (key, lease) SELECT DISTINCT k, $3 FROM unnest($1::bytea[]) k
        WHERE NOT EXISTS (SELECT FROM others)
        ON CONFLICT (digest) DO UPDATE SET lease = $3, wanted = false WHERE holds.lease <> $3
    )
    SELECT * FROM others ORDER BY key";

const LOCATE: &str =
    "SELECT h.key, h.lease, l.name FROM holds h JOIN leases l ON l.id = h.lease WHERE h.digest = sha256($1)";

const REDEEM: &str = "
    WITH spent AS (DELETE FROM tickets WHERE digest = sha256($1) RETURNING expires, body)
    SELECT body FROM spent WHERE expires > clock_timestamp()";

const STOCKED: &str = "
    SELECT k FROM unnest($1::bytea[]) k, LATERAL (
        SELECT FROM tuples WHERE key = k AND (expires IS NULL OR expires > $2)
        AND (lease IS NULL OR lease NOT IN (SELECT id FROM leases)) ORDER BY id LIMIT 1
    ) free";

/// Adds the statements of `query`. The rows of the last are for [`read`].
pub(super) fn ask<'a>(query: &'a Query, lease: LeaseId, now: i64, calls: &mut Vec<Call<'a>>) {
    calls.extend(change(query));
    let last = match query {
        Query::Account { key, .. } => call!(account_where!("a.key = $1"), key.as_bytes()),
        Query::SetPassword(id, _) | Query::CreateCharacter { account: id, .. } | Query::DeleteCharacter(id, _) => {
            call!(account_where!("a.id = $1"), id.0.cast_signed())
        }
        Query::Claim(RecordId::Character(id, _)) => call!(CLAIM_CHARACTER, id.0.cast_signed()),
        Query::Claim(RecordId::Scene(key)) => call!(CLAIM_SCENE, key.as_bytes()),
        Query::FindCharacter(name) => call!("SELECT id FROM characters WHERE key = $1", name.key()),
        Query::Bans(change) => {
            change.iter().for_each(|change| change_bans(change, now, calls));
            call!(LIST_BANS, now)
        }
        Query::Tuples { key, lent, takers, readers } => {
            call!(LEND_TUPLES, key.as_bytes(), lease, lent, *takers as i64, *takers as i64 + i64::from(*readers), now)
        }
        Query::Shared(SharedQuery::Hold { keys, take_over }) => call!(HOLD, bytes(keys), bytes(take_over), lease),
        Query::Shared(SharedQuery::Locate(key)) => call!(LOCATE, key.as_bytes()),
        Query::Shared(SharedQuery::Redeem(token)) => call!(REDEEM, &token.0[..]),
        Query::Shared(SharedQuery::Stocked(keys)) => call!(STOCKED, bytes(keys), now),
    };
    calls.push(last);
}

/// What `query` does to an account.
fn change(query: &Query) -> Option<Call<'_>> {
    Some(match query {
        Query::Account { key, create: Some(NewAccount { name, password }) } => {
            call!(CREATE_ACCOUNT, key.as_bytes(), name.as_bytes(), password)
        }
        Query::SetPassword(id, hash) => {
            call!("UPDATE accounts SET password = $2 WHERE id = $1", id.0.cast_signed(), hash)
        }
        Query::CreateCharacter { account, name, state: Snapshot { version, bytes }, most } => {
            let (account, version, most) = (account.0.cast_signed(), i64::from(*version), *most as i64);
            let create = call!(CREATE_CHARACTER, account, name.key(), name.as_str(), version, &bytes[..], most);
            Call { bytes: bytes.len(), ..create }
        }
        Query::DeleteCharacter(account, id) => {
            call!("DELETE FROM characters WHERE id = $1 AND account = $2", id.0.cast_signed(), account.0.cast_signed())
        }
        _ => return None,
    })
}

fn change_bans<'a>(change: &'a BanChange, now: i64, calls: &mut Vec<Call<'a>>) {
    let (BanChange::Add(Ban { on, .. }) | BanChange::Lift(on)) = change;
    calls.push(call!("DELETE FROM bans WHERE key = $1 OR until <= $2", bans::key(on), now));
    if let BanChange::Add(Ban { until, note, .. }) = change {
        calls.push(call!(ADD_BAN, bans::key(on), on.to_string(), bans::name(on), until.map(millis), note.as_bytes()));
    }
}

pub(super) fn read(query: &Query, rows: &[Row]) -> Result<Reply> {
    Ok(match query {
        Query::Account { .. } | Query::SetPassword(..) | Query::CreateCharacter { .. } | Query::DeleteCharacter(..) => {
            Reply::Account(account(rows)?)
        }
        Query::Claim(_) => Reply::Claimed(each(rows, |row| Ok((row.try_get(0)?, snapshot(row)?)))?.pop()),
        Query::FindCharacter(_) => Reply::Character(each(rows, |row| number(row, 0).map(CharacterId))?.pop()),
        Query::Bans(_) => Reply::Bans(each(rows, |row| {
            bans::read(row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?, text(row, 4)?)
        })?),
        Query::Tuples { .. } => {
            Reply::Tuples(each(rows, |row| Ok((row.try_get(0)?, row.try_get::<_, &[u8]>(1)?.into())))?)
        }
        Query::Shared(SharedQuery::Hold { .. } | SharedQuery::Locate(_)) => Reply::Holdings(each(rows, |row| {
            Ok(Holding { key: text(row, 0)?, lease: row.try_get(1)?, shard: row.try_get(2)? })
        })?),
        Query::Shared(SharedQuery::Redeem(_)) => Reply::Ticket(each(rows, |row| Ok(row.try_get(0)?))?.pop()),
        Query::Shared(SharedQuery::Stocked(_)) => Reply::Keys(each(rows, |row| text(row, 0).map(Into::into))?),
    })
}

/// There is a row for each character, or one with none.
fn account(rows: &[Row]) -> Result<Option<AccountRow>> {
    let Some(first) = rows.first() else { return Ok(None) };
    let rows = if first.try_get::<_, Option<i64>>(3)?.is_some() { rows } else { &[] };
    let characters = each(rows, |row| Ok((CharacterId(number(row, 3)?), Name::new(row.try_get(4)?)?)))?;
    Ok(Some(AccountRow {
        id: AccountId(number(first, 0)?),
        name: text(first, 1)?,
        password: first.try_get(2)?,
        characters,
    }))
}

pub(super) fn snapshot(row: &Row) -> Result<Snapshot> {
    let (version, bytes): (i64, Vec<u8>) = (row.try_get("version")?, row.try_get("state")?);
    Ok(Snapshot { version: version.try_into()?, bytes: bytes.into() })
}

pub(super) fn each<T>(rows: &[Row], read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    rows.iter().map(read).collect()
}

/// Reads text that is kept as `bytea`.
pub(super) fn text(row: &Row, column: usize) -> Result<String> {
    Ok(String::from_utf8(row.try_get(column)?)?)
}

fn number(row: &Row, column: usize) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)?.cast_unsigned())
}

fn bytes(texts: &[impl AsRef<str>]) -> Vec<&[u8]> {
    texts.iter().map(|text| text.as_ref().as_bytes()).collect()
}
