//! Players' names, compared the way people read them.

use caseless::Caseless;
use mapbound_protocol::{Encode, Writer};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;

/// A player's name: 1 to 32 code points, none of them a control character.
///
/// It shows as it was typed. Names that differ only in letter case or Unicode normalisation are equal. A clone
/// shares the text.
///
/// ```
/// # use mapbound_scene::Name;
/// assert_eq!(Name::new("Straße")?, Name::new("STRASSE")?);
/// # Ok::<(), mapbound_scene::NameError>(())
/// ```
#[derive(Clone)]
pub struct Name {
    /// The name as typed and, if it differs, a NUL and its folded form.
    both: Arc<str>,
}

/// Why some text is not a [`Name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// It is empty or too long.
    #[error("a name must have 1 to {} characters", Name::CHARS_MAX)]
    Length,
    /// It holds a control character.
    #[error("a name must not hold control characters")]
    Control,
}

impl Name {
    /// The most code points in a name.
    pub const CHARS_MAX: usize = 32;

    /// Checks `text` and makes a name of it.
    pub fn new(text: &str) -> Result<Self, NameError> {
        if text.is_empty() || text.chars().nth(Self::CHARS_MAX).is_some() {
            return Err(NameError::Length);
        }
        if text.chars().any(char::is_control) {
            return Err(NameError::Control);
        }
        // The compatibility caseless match of the Unicode Standard, definition D146.
        let folded = text.nfd().default_case_fold().nfkd().default_case_fold().nfkd().collect::<String>();
        let both = if folded == text { folded } else { format!("{text}\0{folded}") };
        Ok(Self { both: both.into() })
    }

    /// The name as it was typed.
    pub fn as_str(&self) -> &str {
        self.halves().0
    }

    /// The form in which equal names are the same text: for the key of a store or a tuple.
    pub fn key(&self) -> &str {
        self.halves().1
    }

    fn halves(&self) -> (&str, &str) {
        self.both.split_once('\0').unwrap_or((&self.both, &self.both))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Name {}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(other.key())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// As `utf`. Decode text and call [`Name::new`], so that a bad name can be answered.
impl Encode for Name {
    fn encode(&self, out: &mut Writer) {
        self.as_str().encode(out);
    }
}

impl mapbound_protocol::Describe for Name {
    fn shape() -> mapbound_protocol::schema::Shape {
        str::shape()
    }
}

impl serde::Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(out)
    }
}

impl<'de> serde::Deserialize<'de> for Name {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(input)?).map_err(serde::de::Error::custom)
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_normalisation_do_not_make_a_new_name() {
        for (a, b) in [("Alice", "aLICE"), ("café", "CAFE\u{301}"), ("ΟΔΟΣ", "οδος"), ("Ｂｏｂ", "bob"), ("ﬁn", "FIN")]
        {
            assert_eq!(Name::new(a).unwrap(), Name::new(b).unwrap());
            assert_eq!(Name::new(b).unwrap().as_str(), b);
        }
        assert_ne!(Name::new("cafe").unwrap(), Name::new("café").unwrap());
    }

    #[test]
    fn length_counts_code_points() {
        assert!(Name::new(&"😀".repeat(32)).is_ok());
        assert_eq!(Name::new(&"a".repeat(33)), Err(NameError::Length));
        assert_eq!(Name::new(""), Err(NameError::Length));
        assert_eq!(Name::new("a\nb"), Err(NameError::Control));
    }
}
