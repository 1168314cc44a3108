//! Converts text to and from a named charset, never substituting a character.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::EncodeError;

/// The charset of a `utf` value that is not in modified UTF-8.
///
/// The tables are those of the WHATWG Encoding Standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Charset(&'static Encoding);

macro_rules! charsets {
    ($($name:ident = $encoding:ident, $what:literal;)*) => {$(
        #[doc = $what]
        pub const $name: Self = Self(&encoding_rs::$encoding);
    )*};
}

impl Charset {
    charsets! {
        UTF_8 = UTF_8_INIT, "Standard UTF-8.";
        GBK = GBK_INIT, "Simplified Chinese; includes GB2312.";
        GB18030 = GB18030_INIT, "GBK, extended to the rest of Unicode.";
        BIG5 = BIG5_INIT, "Traditional Chinese.";
        SHIFT_JIS = SHIFT_JIS_INIT, "Japanese, as on Windows.";
        EUC_JP = EUC_JP_INIT, "Japanese, as on Unix.";
        EUC_KR = EUC_KR_INIT, "Korean, as on Windows.";
        WINDOWS_1251 = WINDOWS_1251_INIT, "Cyrillic.";
        WINDOWS_1252 = WINDOWS_1252_INIT, "Western European.";
    }

    /// Finds a charset by its name in the Encoding Standard, such as `"GBK"` or `"KOI8-R"`, in any letter case.
    ///
    /// Aliases are refused, since many stand for a different charset than in Java: on the web, `"ISO-8859-1"` means
    /// windows-1252. So is UTF-16, for which the standard has no encoder.
    pub fn named(name: &str) -> Option<Self> {
        let encoding = Encoding::for_label(name.as_bytes())?;
        let is_exact = encoding.name().eq_ignore_ascii_case(name) && encoding.output_encoding() == encoding;
        is_exact.then_some(Self(encoding))
    }

    /// The charset's name in the Encoding Standard.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub(super) fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        self.0.decode_without_bom_handling_and_without_replacement(bytes)
    }

    pub(super) fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, EncodeError> {
        match self.0.encode(text) {
            (Cow::Borrowed(same), _, false) => Ok(same.into()),
            // The standard's encoders write a few characters as look-alikes, such as a yen sign as a backslash.
            (bytes, _, false) if self.decode(&bytes).as_deref() == Some(text) => Ok(bytes),
            _ => Err(EncodeError::Unmappable(self.name())),
        }
    }
}
