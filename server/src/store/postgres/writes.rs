//! The SQL of a batch's writes. Each statement carries many rows, as one array for each column.

use super::session::{Call, Failure, call, split_off_bytes};
use crate::store::shared::{LeaseId, TICKET_LIFETIME};
use crate::store::{StoreError, Writes, millis};
use mapbound_scene::host::{DurableOut, RecordId, Snapshot};
use std::collections::{BTreeMap, HashSet};
use tokio_postgres::Row;

const STATEMENT_BYTES: usize = 1 << 20;

/// What a row takes besides its bytes.
const ROW_BYTES: usize = 64;

const SAVE_CHARACTERS: &str = "
    UPDATE characters c SET version = s.version, state = s.state
    FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[]) s (id, fence, version, state)
    WHERE c.id = s.id AND c.fence = s.fence RETURNING c.id, NULL::bytea";

const SAVE_SCENES: &str = "
    INSERT INTO scenes (key, fence, version, state)
    SELECT * FROM unnest($1::bytea[], $2::bigint[], $3::bigint[], $4::bytea[])
    ON CONFLICT (digest) DO UPDATE SET version = excluded.version, state = excluded.state
    WHERE scenes.fence = excluded.fence RETURNING NULL::bigint, key";

const DELETE_TAKEN: &str = "
    DELETE FROM tuples t USING unnest($1::bytea[], $2::bigint[]) taken (key, id)
    WHERE t.key = taken.key AND t.id = taken.id";

const INSERT_TUPLES: &str = "
    INSERT INTO tuples (key, expires, value) SELECT key, expires, value
    FROM unnest($1::bytea[], $2::bigint[], $3::bytea[]) WITH ORDINALITY o (key, expires, value, place) ORDER BY place";

const RELEASE: &str = "
    DELETE FROM holds WHERE digest = ANY (ARRAY(SELECT sha256(k) FROM unnest($1::bytea[]) k)) AND lease = $2";

const INSERT_TICKETS: &str = "
    INSERT INTO tickets SELECT sha256(token), clock_timestamp() + $3::bigint * interval '1 ms', body, key
    FROM unnest($1::bytea[], $2::bytea[], $4::bytea[]) t (token, body, key) ON CONFLICT DO NOTHING";

const DELETE_EXPIRED: &str = "
    DELETE FROM tuples WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM tuples WHERE expires <= $1 ORDER BY expires LIMIT $2 FOR UPDATE SKIP LOCKED))";

/// How many more expired tuples a batch may delete than it adds.
const EXPIRED_MAX: usize = 1000;

/// Their answers are for [`check_saves`].
pub(super) fn save<'a>(writes: &'a Writes, calls: &mut Vec<Call<'a>>) {
    let (mut characters, mut scenes) = (Vec::new(), Vec::new());
    for (record, (fence, Snapshot { version, bytes })) in &writes.saves {
        match record {
            RecordId::Character(id, _) => {
                characters.push((id.0.cast_signed(), *fence, i64::from(*version), &bytes[..]))
            }
            RecordId::Scene(key) => scenes.push((key.as_bytes(), *fence, i64::from(*version), &bytes[..])),
        }
    }
    calls.extend(in_statements(
        &characters,
        |row| row.3.len(),
        |rows| {
            let (ids, fences, versions, states): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.iter().copied().collect();
            call!(SAVE_CHARACTERS, ids, fences, versions, states)
        },
    ));
    calls.extend(in_statements(
        &scenes,
        |row| row.0.len() + row.3.len(),
        |rows| {
            let (keys, fences, versions, states): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.iter().copied().collect();
            call!(SAVE_SCENES, keys, fences, versions, states)
        },
    ));
}

/// Fails if a record has been claimed again since this shard loaded it.
pub(super) fn check_saves(writes: &Writes, answers: &[Vec<Row>]) -> Result<(), Failure> {
    if answers.iter().map(Vec::len).sum::<usize>() == writes.saves.len() {
        return Ok(());
    }
    let saved: HashSet<(Option<i64>, Option<&[u8]>)> =
        answers.iter().flatten().map(|it| (it.get(0), it.get(1))).collect();
    let stale = writes.saves.keys().find(|record| match record {
        RecordId::Character(id, _) => !saved.contains(&(Some(id.0.cast_signed()), None)),
        RecordId::Scene(key) => !saved.contains(&(None, Some(key.as_bytes()))),
    });
    stale.map_or(Ok(()), |record| Err(StoreError::Stale(record.to_string()).into()))
}

/// Tuples, releases and tickets, which come after the locks.
pub(super) fn write_the_rest<'a>(writes: &'a Writes, lease: LeaseId, calls: &mut Vec<Call<'a>>) {
    calls.extend(in_statements(
        &writes.taken,
        |row| row.0.len(),
        |rows| {
            let (keys, ids): (Vec<_>, Vec<_>) = rows.iter().map(|(key, id)| (key.as_bytes(), *id)).collect();
            call!(DELETE_TAKEN, keys, ids)
        },
    ));
    put_tuples(writes, calls);
    let released: Vec<_> = writes.released.iter().map(String::as_bytes).collect();
    calls.extend(in_statements(&released, |key| key.len(), |keys| call!(RELEASE, keys.to_vec(), lease)));
    calls.extend(in_statements(
        &writes.tickets,
        |row| row.1.len(),
        |rows| {
            let (tokens, bodies, keys): (Vec<_>, Vec<_>, Vec<_>) = rows
                .iter()
                .map(|(token, body, key)| (&token.0[..], &body[..], key.as_deref().map(str::as_bytes)))
                .collect();
            call!(INSERT_TICKETS, tokens, bodies, millis(TICKET_LIFETIME), keys)
        },
    ));
}

fn put_tuples<'a>(writes: &'a Writes, calls: &mut Vec<Call<'a>>) {
    // Under each key, the last tuple that replaces undoes all before it.
    let outs = || writes.outs.iter().enumerate();
    let replacing: BTreeMap<_, _> =
        outs().filter(|it| it.1.put.replace).map(|(at, out)| (out.key.as_bytes(), at)).collect();
    let keys: Vec<_> = replacing.keys().copied().collect();
    calls.extend(in_statements(
        &keys,
        |key| key.len(),
        |keys| call!("DELETE FROM tuples WHERE key = ANY ($1)", keys.to_vec()),
    ));
    let lasting = outs().filter(|(at, out)| replacing.get(out.key.as_bytes()).is_none_or(|last| at >= last));
    let row = |(_, DurableOut { key, tuple, put, .. }): (_, &'a DurableOut)| {
        (key.as_bytes(), put.lifetime.map(|lifetime| millis(writes.now.saturating_add(lifetime))), tuple.bytes())
    };
    calls.extend(in_statements(
        &Vec::from_iter(lasting.map(row)),
        |row| row.0.len() + row.2.len(),
        |rows| {
            let (keys, expiries, values): (Vec<_>, Vec<_>, Vec<_>) = rows.iter().copied().collect();
            call!(INSERT_TUPLES, keys, expiries, values)
        },
    ));
}

/// Comes last, since it locks rows whose advisory locks the batch lacks, and so must wait for nothing afterwards.
pub(super) fn finish(writes: &Writes, lease: LeaseId) -> Option<[Call<'static>; 2]> {
    (!writes.is_empty()).then(|| {
        [
            call!("UPDATE batches SET serial = $2 WHERE lease = $1", lease, writes.serial),
            call!(DELETE_EXPIRED, millis(writes.now), (writes.outs.len() + EXPIRED_MAX) as i64),
        ]
    })
}

fn in_statements<'r, 'a, T>(
    mut rows: &'r [T],
    bytes: fn(&T) -> usize,
    statement: impl Fn(&'r [T]) -> Call<'a>,
) -> impl Iterator<Item = Call<'a>> {
    let bytes = move |row: &T| ROW_BYTES + bytes(row);
    std::iter::from_fn(move || {
        let some = split_off_bytes(&mut rows, STATEMENT_BYTES, bytes);
        (!some.is_empty()).then(|| Call { bytes: some.iter().map(bytes).sum(), ..statement(some) })
    })
}
