//! Finds a stored field that the next save would lose.
//!
//! What serde buffers, for `flatten` and some enums, it drops in silence. So the value is written again, and each
//! field that was not plainly read must be there. Fields are counted by path without indexes, since a set may come
//! out in another order.

use super::READ_DEPTH_MAX;
use super::error::{Error, Result};
use super::items::{Item, Items};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The path of the first field of `stored` whose value starts at one of `unclaimed`, and that `rewritten` lacks.
pub(super) fn first(stored: &[u8], unclaimed: &[usize], rewritten: &[u8]) -> Result<Option<String>> {
    let (mut kept, mut lost) = (HashMap::<u64, isize>::new(), None);
    walk(&mut Items::new(rewritten), 0, &mut Vec::new(), &mut |hash, _, _| *kept.entry(hash).or_default() += 1)?;
    walk(&mut Items::new(stored), 0, &mut Vec::new(), &mut |hash, position, path| {
        if lost.is_none() && unclaimed.binary_search(&position).is_ok() {
            let count = kept.entry(hash).or_default();
            *count -= 1;
            lost = (*count < 0).then(|| path.iter().map(Item::to_string).collect::<Vec<_>>().join("."));
        }
    })?;
    Ok(lost)
}

/// Calls `field` for each entry of each map, with the hash of its path, where its value starts, and its path.
fn walk<'a>(
    items: &mut Items<'a>,
    hash: u64,
    path: &mut Vec<Item<'a>>,
    field: &mut dyn FnMut(u64, usize, &[Item]),
) -> Result {
    let (length, is_map) = match items.next()? {
        _ if path.len() > READ_DEPTH_MAX => return Err(Error::too_deep()),
        Item::Array(length) => (length, false),
        Item::Map(length) => (length, true),
        Item::Some => return items.skip(),
        _ => return Ok(()),
    };
    for index in 0..length {
        let mut hash = hash;
        if is_map {
            let (start, key) = (items.position(), items.peek()?);
            path.push(key);
            walk(items, !hash, path, field)?;
            // A key that is a struct may have gained a field.
            let name =
                if let Item::Array(_) | Item::Map(_) = key { &[] } else { &items.bytes()[start..items.position()] };
            hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((hash, name));
            field(hash, items.position(), path);
        } else {
            path.push(Item::Natural(index as u128));
        }
        walk(items, hash, path, field)?;
        path.pop();
    }
    Ok(())
}
