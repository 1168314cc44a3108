//! Generates `impl Decode`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Path, parse_quote};

use crate::attributes::{Prefix, WireType};
use crate::model::{Field, Layout, Message};

pub fn expand(message: &Message, protocol: &Path) -> TokenStream {
    let name = message.name;
    let borrows = message.generics.lifetimes().map(|parameter| &parameter.lifetime);
    let mut generics = message.generics_bounded_by(&parse_quote!(#protocol::Decode<'__body>));
    generics.params.insert(0, parse_quote!('__body: #(#borrows)+*));
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let (_, type_generics, _) = message.generics.split_for_impl();

    let last_fields = message.layouts.iter().filter_map(|layout| layout.fields.last());
    let ends_in_rest = last_fields.filter_map(|field| takes_rest(field, protocol));
    let checks = message.layouts.iter().flat_map(|layout| rest_checks(message, layout, protocol));
    let body = body(message, protocol);
    quote! {
        #[automatically_derived]
        impl #impl_generics #protocol::Decode<'__body> for #name #type_generics #where_clause {
            const TAKES_REST: ::core::primitive::bool = false #(|| #ends_in_rest)*;

            #[inline]
            fn decode(__input: &mut #protocol::Reader<'__body>) -> ::core::result::Result<Self, #protocol::DecodeError> {
                #(#checks)*
                #body
            }
        }
    }
}

fn body(message: &Message, protocol: &Path) -> TokenStream {
    let first = &message.layouts[0];
    let (read_prefix, unknown) = match first.prefix {
        None => return construct(message, first, protocol),
        Some(Prefix::Op(_)) => (quote!(read_u16), quote!(UnknownOpcode)),
        Some(Prefix::Tag(_)) => (quote!(read_u8), quote!(UnknownTag)),
    };
    let name = message.name.to_string();
    let prefixes = message.layouts.iter().map(|layout| layout.prefix);
    let values = message.layouts.iter().map(|layout| construct(message, layout, protocol));
    quote! {
        match __input.#read_prefix().map_err(|__error| __error.within(#name))? {
            #(#prefixes => #values,)*
            __unknown => ::core::result::Result::Err(
                #protocol::DecodeError::from(#protocol::DecodeErrorKind::#unknown(__unknown)).within(#name)
            ),
        }
    }
}

fn construct(message: &Message, layout: &Layout, protocol: &Path) -> TokenStream {
    let path = layout.path();
    let fields = layout.fields.iter().map(|field| {
        let (member, read, place) = (&field.member, read(field, protocol), message.place(layout, field));
        quote!(#member: #read.map_err(|__error| __error.within(#place))?)
    });
    quote!(::core::result::Result::Ok(#path { #(#fields),* }))
}

fn read(field: &Field, protocol: &Path) -> TokenStream {
    let rust_type = field.rust_type;
    let read_nullable = match &field.wire_type {
        None => return quote!(<#rust_type as #protocol::Decode<'__body>>::decode(__input)),
        Some(WireType::Length) => return quote!(__input.read_length()),
        Some(WireType::String) => quote!(read_string()),
        Some(WireType::ShortString) => quote!(read_short_string()),
        Some(WireType::ShortData) => quote!(read_short_data()),
        Some(WireType::Charset(charset)) => quote!(read_utf_in(#protocol::Charset::#charset)),
    };
    quote!(__input.#read_nullable.and_then(|__value| {
        <#rust_type as #protocol::__derive::FromNullable<_>>::from_nullable(__value)
    }))
}

/// A constant that tells whether the field ends in a `Rest`. A field that chose its wire type never does.
fn takes_rest(field: &Field, protocol: &Path) -> Option<TokenStream> {
    let rust_type = field.rust_type;
    field.wire_type.is_none().then(|| quote!(<#rust_type as #protocol::Decode<'__body>>::TAKES_REST))
}

/// Compile-time assertions that no field but the last ends in a `Rest`.
fn rest_checks(message: &Message, layout: &Layout, protocol: &Path) -> Vec<TokenStream> {
    let check = |field| {
        let takes_rest = takes_rest(field, protocol)?;
        let reason = format!("`{}` ends in `Rest`, so it must be the last field", message.place(layout, field));
        Some(quote_spanned!(field.rust_type.span()=> const { ::core::assert!(!#takes_rest, #reason) };))
    };
    layout.fields.iter().rev().skip(1).filter_map(check).collect()
}
