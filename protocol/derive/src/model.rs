//! Checks a declaration and describes what it puts on the wire.

use std::collections::BTreeMap;
use std::mem::discriminant;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Fields, Generics, Ident, Member, Path, Result, Type};

use crate::attributes::{Kind, Options, Prefix, Target, WireType};

/// A struct or enum whose encoding is derived.
pub struct Message<'a> {
    pub name: &'a Ident,
    pub docs: Vec<&'a Expr>,
    pub generics: &'a Generics,
    pub protocol: Option<Path>,
    /// Never empty. Either there is one, or all have distinct prefixes of the same width.
    pub layouts: Vec<Layout<'a>>,
}

/// A struct, or one variant of an enum.
pub struct Layout<'a> {
    pub variant: Option<&'a Ident>,
    /// A variant's own. Those of a struct are its message's.
    pub docs: Vec<&'a Expr>,
    pub prefix: Option<Prefix>,
    pub lane: u8,
    pub kind: Option<Kind>,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub docs: Vec<&'a Expr>,
    pub rust_type: &'a Type,
    pub wire_type: Option<WireType>,
}

impl<'a> Message<'a> {
    pub fn new(input: &'a DeriveInput) -> Result<Self> {
        let name = &input.ident;
        let (options, layouts) = match &input.data {
            Data::Struct(data) => {
                let options = Options::parse(&input.attrs, Target::Struct)?;
                let layout = Layout::new(None, &options, &data.fields)?;
                (options, vec![layout])
            }
            Data::Enum(data) if data.variants.is_empty() => {
                return Err(Error::new_spanned(name, "a message enum needs at least one variant"));
            }
            Data::Enum(data) => (Options::parse(&input.attrs, Target::Enum)?, variants(&data.variants)?),
            Data::Union(_) => return Err(Error::new_spanned(name, "a message is a struct or an enum, not a union")),
        };
        Ok(Self { name, docs: docs(&input.attrs), generics: &input.generics, protocol: options.protocol, layouts })
    }

    /// The declared generics, with `bound` on each type parameter.
    pub fn generics_bounded_by(&self, bound: &syn::TypeParamBound) -> Generics {
        let mut generics = self.generics.clone();
        generics.type_params_mut().for_each(|parameter| parameter.bounds.push(bound.clone()));
        generics
    }

    /// How errors name a field: `Login.name`, or `Request::Say.0`.
    pub fn place(&self, layout: &Layout, field: &Field) -> String {
        let variant = layout.variant.map_or_default(|variant| format!("::{}", variant.unraw()));
        let member = match &field.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => position.index.to_string(),
        };
        format!("{}{variant}.{member}", self.name.unraw())
    }
}

fn variants<'a>(variants: impl IntoIterator<Item = &'a syn::Variant>) -> Result<Vec<Layout<'a>>> {
    let mut owners = BTreeMap::new();
    let mut layouts = Vec::new();
    for syn::Variant { ident: name, attrs, fields, .. } in variants {
        let refuse = |reason: String| Err(Error::new_spanned(name, reason));
        let options = Options::parse(attrs, Target::Variant)?;
        let Some(prefix) = options.prefix else {
            return refuse(format!("`{name}` needs `#[message(op = ..)]`, or `#[message(tag = ..)]` for one byte"));
        };
        if let Some((other_prefix, other)) = owners.first_key_value()
            && discriminant(other_prefix) != discriminant(&prefix)
        {
            return refuse(format!("`{name}` and `{other}` must both use `op` or both use `tag`"));
        }
        if let Some(other) = owners.insert(prefix, name) {
            return refuse(match prefix {
                Prefix::Op(op) => format!("opcode {op} is already taken by `{other}`"),
                Prefix::Tag(tag) => format!("tag {tag} is already taken by `{other}`"),
            });
        }
        layouts.push(Layout { docs: docs(attrs), ..Layout::new(Some(name), &options, fields)? });
    }
    Ok(layouts)
}

impl<'a> Layout<'a> {
    fn new(variant: Option<&'a Ident>, options: &Options, fields: &'a Fields) -> Result<Self> {
        if let Some(early) = fields.iter().rev().skip(1).find(|field| is_rest(&field.ty)) {
            return Err(Error::new_spanned(
                &early.ty,
                "`Rest` takes every remaining byte, so it must be the last field",
            ));
        }
        let fields = fields
            .iter()
            .zip(fields.members())
            .map(|(field, member)| {
                let wire_type = WireType::parse(&field.attrs)?;
                Ok(Field { member, docs: docs(&field.attrs), rust_type: &field.ty, wire_type })
            })
            .collect::<Result<_>>()?;
        let Options { prefix, lane, kind, .. } = *options;
        Ok(Self { variant, docs: Vec::new(), prefix, lane: lane.unwrap_or(0), kind, fields })
    }

    /// `Self` or `Self::Variant`. Braces after it suit named, tuple and unit fields alike.
    pub fn path(&self) -> TokenStream {
        let variant = self.variant.into_iter();
        quote!(Self #(::#variant)*)
    }
}

fn docs(attributes: &[Attribute]) -> Vec<&Expr> {
    let pairs = attributes.iter().filter_map(|attribute| attribute.meta.require_name_value().ok());
    pairs.filter(|pair| pair.path.is_ident("doc")).map(|pair| &pair.value).collect()
}

/// Goes by the name, to give the plainest error. `Decode::TAKES_REST` catches a `Rest` behind an alias or in a record.
fn is_rest(rust_type: &Type) -> bool {
    match rust_type {
        Type::Group(group) => is_rest(&group.elem),
        // A game's own `Rest`, a place to sleep perhaps, has no lifetime.
        Type::Path(path) => {
            path.path.segments.last().is_some_and(|last| last.ident == "Rest" && !last.arguments.is_none())
        }
        _ => false,
    }
}

impl ToTokens for Prefix {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Op(op) => op.to_tokens(tokens),
            Self::Tag(tag) => tag.to_tokens(tokens),
        }
    }
}
