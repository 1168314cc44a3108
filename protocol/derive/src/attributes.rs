//! Parses `#[message(..)]`, refusing an option that is unknown, repeated or out of place.

use std::str::FromStr;

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Ident, LitInt, Path, Result};

/// What a struct or variant begins with on the wire.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prefix {
    Op(u16),
    Tag(u8),
}

/// The wire type that a field chose in place of its Rust type's own.
pub enum WireType {
    Length,
    String,
    ShortString,
    ShortData,
    Charset(Ident),
}

/// How a message travels, if not reliably.
#[derive(Clone, Copy)]
pub enum Kind {
    Droppable,
    Unsequenced,
}

/// What an attribute is attached to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Struct,
    Enum,
    Variant,
}

/// The options of a struct, an enum or a variant.
#[derive(Default)]
pub struct Options {
    pub prefix: Option<Prefix>,
    pub lane: Option<u8>,
    pub kind: Option<Kind>,
    pub protocol: Option<Path>,
}

impl Options {
    pub fn parse(attributes: &[Attribute], target: Target) -> Result<Self> {
        let mut options = Self::default();
        for_each_option(attributes, |name, meta| {
            let was_set = match (name, target) {
                ("crate", Target::Variant) => return Err(meta.error("`crate` belongs on the enum, not on a variant")),
                ("op" | "tag" | "lane" | "droppable" | "unsequenced", Target::Enum) => {
                    return Err(meta.error(format!("`{name}` belongs on each variant, not on the enum")));
                }
                ("op" | "tag", _) if options.prefix.is_some() => return Err(meta.error("give one `op` or one `tag`")),
                ("op", _) => options.prefix.replace(Prefix::Op(number(meta, name, u16::MAX)?)).is_some(),
                ("tag", _) => options.prefix.replace(Prefix::Tag(number(meta, name, u8::MAX)?)).is_some(),
                ("lane", _) => options.lane.replace(number(meta, name, u8::MAX)?).is_some(),
                ("droppable" | "unsequenced", _) if options.kind.is_some() => {
                    return Err(meta.error("give one `droppable` or one `unsequenced`"));
                }
                ("droppable", _) => options.kind.replace(Kind::Droppable).is_some(),
                ("unsequenced", _) => options.kind.replace(Kind::Unsequenced).is_some(),
                ("crate", _) => options.protocol.replace(meta.value()?.parse()?).is_some(),
                _ => return Err(meta.error("expected `op`, `tag`, `lane`, `droppable`, `unsequenced` or `crate`")),
            };
            if was_set { Err(meta.error(format!("`{name}` is given twice"))) } else { Ok(()) }
        })?;
        Ok(options)
    }
}

impl WireType {
    pub fn parse(attributes: &[Attribute]) -> Result<Option<Self>> {
        let mut chosen = None;
        for_each_option(attributes, |name, meta| {
            let wire_type = match name {
                "length" => Self::Length,
                "string" => Self::String,
                "short_string" => Self::ShortString,
                "short_data" => Self::ShortData,
                "charset" => {
                    Self::Charset(meta.value()?.parse().map_err(|_| {
                        meta.error("name a constant of `Charset`, without quotes, as in `charset = GBK`")
                    })?)
                }
                _ => return Err(meta.error("expected `string`, `short_string`, `short_data`, `charset` or `length`")),
            };
            match chosen.replace(wire_type) {
                Some(_) => Err(meta.error("a field has only one wire type")),
                None => Ok(()),
            }
        })?;
        Ok(chosen)
    }
}

fn for_each_option(attributes: &[Attribute], mut take: impl FnMut(&str, &ParseNestedMeta) -> Result<()>) -> Result<()> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("message")).try_for_each(|attribute| {
        attribute.parse_nested_meta(|meta| take(&meta.path.require_ident()?.to_string(), &meta))
    })
}

/// Takes a literal only, so that the wire format can be told from the declaration alone.
fn number<N: FromStr + std::fmt::Display>(meta: &ParseNestedMeta, name: &str, max: N) -> Result<N> {
    let literal = meta.value().and_then(|value| value.parse::<LitInt>());
    let number = literal.ok().and_then(|literal| literal.base10_digits().parse().ok());
    number.ok_or_else(|| meta.error(format!("`{name}` takes a literal number from 0 to {max}, as in `{name} = 1`")))
}
