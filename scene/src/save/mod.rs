//! Saved state as a game sees it.

pub(crate) mod format;

use crate::host::Snapshot;
use crate::{CharacterId, Context, PlayerId, Result};
use anyhow::{Context as _, ensure};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use std::any::TypeId;
use std::ops::{Deref, DerefMut};

/// State that can be stored: a character's, or a scene's.
///
/// A field can be added with no more ado: an older save gives it its `#[serde(default)]`, or else zero, empty or
/// `None`. An enum has no zero, nor has anything under `flatten`, `tag` or `untagged`, so those need the attribute.
/// Any other change needs a higher [`VERSION`](Self::VERSION) and a [`migrate`](Self::migrate).
///
/// ```
/// # use mapbound_scene::{OldSave, Result, Save};
/// # use serde::{Deserialize, Serialize};
/// #[derive(Serialize, Deserialize)]
/// struct Purse {
///     copper: u64,
/// }
///
/// impl Save for Purse {
///     const VERSION: u32 = 2;
///
///     fn migrate(old: OldSave) -> Result<Self> {
///         #[derive(Deserialize)]
///         struct First {
///             gold: u64,
///         }
///         Ok(Self { copper: 100 * old.decode::<First>()?.gold })
///     }
/// }
/// ```
///
/// Every change must go through `&mut`, so that [`Saved`] notices it. A `Cell` or a `RefCell` does not compile, and a
/// debug build refuses to save a lock or an atomic.
///
/// ```compile_fail,E0277
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Purse(std::cell::Cell<u64>);
///
/// impl mapbound_scene::Save for Purse {}
/// ```
pub trait Save: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Stored with each save. One with a higher version than this is refused.
    const VERSION: u32 = 1;

    /// Reads a save of a lower version. An `Err` refuses the login, and the save stays as it is.
    ///
    /// By default it is read as this version, and refused if that would lose a field. To drop the fields that have
    /// gone, return [`old.decode()`](OldSave::decode).
    fn migrate(old: OldSave) -> Result<Self> {
        format::decode_whole(&old.0.bytes)
    }
}

/// A save of an earlier [`Save::VERSION`].
#[derive(Clone, Copy)]
pub struct OldSave<'a>(&'a Snapshot);

impl OldSave<'_> {
    /// The version that it was written with.
    pub fn version(self) -> u32 {
        self.0.version
    }

    /// Reads it as a `T`, passing over the fields that `T` lacks.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T> {
        self.0.decode()
    }
}

impl Snapshot {
    /// Writes a value in the format of saves.
    pub fn encode<T: Serialize + DeserializeOwned>(version: u32, value: &T, bytes_max: usize) -> Result<Self> {
        Self::within(version, format::encode(value)?, bytes_max)
    }

    fn within(version: u32, bytes: Vec<u8>, bytes_max: usize) -> Result<Self> {
        ensure!(bytes.len() <= bytes_max, "it takes {} bytes, and `store.save_bytes_max` is {bytes_max}", bytes.len());
        Ok(Self { version, bytes: bytes.into() })
    }

    /// Reads it as a `T`, passing over the fields that `T` lacks.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        format::decode(&self.bytes)
    }
}

/// What a [`Saved`] has been through since its map last looked. Otherwise it holds the stamp of its owner, so that
/// one which is swapped for another's counts as changed.
pub(crate) const CHANGED: u64 = 0;
pub(crate) const LOADED: u64 = u64::MAX;

/// The saved part of a player or a scene. It dereferences to a `T`, and notices each mutable use.
///
/// Whatever saved state one hook changes reaches the disk together or not at all. The owner shows it to the shard in
/// [`Player::saved`](crate::Player::saved) or [`Scene::saved`](crate::Scene::saved).
#[derive(Debug, Default)]
pub struct Saved<T> {
    value: T,
    mark: u64,
}

impl<T> Saved<T> {
    /// State that did not come from the store, and is not written to it: a guest's, or the ground of a dungeon.
    /// What passes through it from one character to another is still never saved for only one of them.
    pub fn new(value: T) -> Self {
        Self { value, mark: CHANGED }
    }
}

impl<T: Save> Saved<T> {
    #[doc(hidden)]
    pub fn load(snapshot: &Snapshot) -> Result<Self> {
        let (stored, known) = (snapshot.version, T::VERSION);
        ensure!(stored <= known, "the save has version {stored}, and this game reads up to {known}");
        if stored < known {
            return T::migrate(OldSave(snapshot))
                .map(Self::new)
                .with_context(|| format!("cannot migrate version {stored}"));
        }
        Ok(Self::loaded(format::decode_whole(&snapshot.bytes)?))
    }

    /// That of a scene which has never been saved. One that holds a lock might never be, so it is tried here.
    pub(crate) fn first() -> Result<Self>
    where
        T: Default,
    {
        let value = T::default();
        if cfg!(debug_assertions) {
            format::encode_tracked(&value)?;
        }
        Ok(Self::loaded(value))
    }

    fn loaded(value: T) -> Self {
        Self { value, mark: LOADED }
    }
}

/// For a player who crosses to another shard. That may run a later version of the game, which migrates it.
impl<T: Save> Serialize for Saved<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Snapshot { version, bytes } = self.snapshot(usize::MAX).map_err(ser::Error::custom)?;
        (version, bytes).serialize(out)
    }
}

impl<'de, T: Save> Deserialize<'de> for Saved<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (version, bytes) = Deserialize::deserialize(input)?;
        Self::load(&Snapshot { version, bytes }).map_err(|error| de::Error::custom(format!("{error:#}")))
    }
}

impl<T> Deref for Saved<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Saved<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.mark = CHANGED;
        &mut self.value
    }
}

/// A [`Saved`] of any type. Nothing else should implement it.
pub trait AnySaved {
    #[doc(hidden)]
    fn mark(&mut self) -> &mut u64;

    #[doc(hidden)]
    fn snapshot(&self, bytes_max: usize) -> Result<Snapshot>;

    #[doc(hidden)]
    fn kind(&self) -> TypeId;

    /// Whether it has changed since it was loaded, or since a map last looked.
    #[doc(hidden)]
    fn is_changed(&mut self) -> bool {
        *self.mark() == CHANGED
    }

    #[doc(hidden)]
    fn reload(&mut self, snapshot: &Snapshot) -> Result;
}

impl<T: Save> AnySaved for Saved<T> {
    #[inline]
    fn mark(&mut self) -> &mut u64 {
        &mut self.mark
    }

    fn snapshot(&self, bytes_max: usize) -> Result<Snapshot> {
        Snapshot::within(T::VERSION, format::encode_tracked(&self.value)?, bytes_max)
    }

    fn kind(&self) -> TypeId {
        TypeId::of::<T>()
    }

    fn reload(&mut self, snapshot: &Snapshot) -> Result {
        Self::load(snapshot).map(|loaded| *self = loaded)
    }
}

impl<P> Context<P> {
    /// The stored character that a player on this map is playing, unless it is a guest.
    pub fn character(&self, player: PlayerId) -> Option<CharacterId> {
        self.ledger.record(Some(player))?.id.character()
    }
}
