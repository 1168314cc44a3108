//! Generates `impl Describe`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{GenericParam, Member, Path, parse_quote};

use crate::attributes::{Prefix, WireType};
use crate::model::{Field, Layout, Message};

pub fn expand(message: &Message, protocol: &Path) -> TokenStream {
    let (name, docs) = (message.name, &message.docs);
    let text = name.unraw().to_string();
    let generics = message.generics_bounded_by(&parse_quote!(#protocol::Describe));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let arguments = message.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => {
            Some(quote!(<#ident as #protocol::Describe>::shape().label()))
        }
        GenericParam::Const(syn::ConstParam { ident, .. }) => Some(quote!(#protocol::__derive::constant_label(#ident))),
        GenericParam::Lifetime(_) => None,
    });
    let layouts = message.layouts.iter().map(|layout| self::layout(layout, protocol));
    quote! {
        #[automatically_derived]
        impl #impl_generics #protocol::Describe for #name #type_generics #where_clause {
            fn shape() -> #protocol::schema::Shape {
                #protocol::schema::Shape::declared(#protocol::__derive::Declaration {
                    name: [::std::string::String::from(#text) #(, #arguments)*].join("_"),
                    origin: ::core::concat!(::core::module_path!(), "::", #text, " (line ", ::core::line!(), ")"),
                    docs: &[#(#docs),*],
                    layouts: || ::std::vec![#(#layouts),*],
                })
            }
        }
    }
}

fn layout(layout: &Layout, protocol: &Path) -> TokenStream {
    let variant = option(layout.variant.map(|name| name.unraw().to_string()));
    let prefix = option(layout.prefix.map(|prefix| match prefix {
        Prefix::Op(op) => quote!(("op", #op)),
        Prefix::Tag(tag) => quote!(("tag", #tag as ::core::primitive::u16)),
    }));
    let (docs, droppable) = (&layout.docs, layout.kind.is_some());
    let fields = layout.fields.iter().map(|field| self::field(field, protocol));
    quote!(#protocol::__derive::Layout {
        variant: #variant,
        prefix: #prefix,
        droppable: #droppable,
        docs: &[#(#docs),*],
        fields: ::std::vec![#(#fields),*],
    })
}

fn field(field: &Field, protocol: &Path) -> TokenStream {
    let (rust_type, docs) = (field.rust_type, &field.docs);
    let name = option(match &field.member {
        Member::Named(name) => Some(name.unraw().to_string()),
        Member::Unnamed(_) => None,
    });
    let chosen = field.wire_type.iter().map(|wire_type| match wire_type {
        WireType::Length => quote!(Length),
        WireType::String => quote!(String),
        WireType::ShortString => quote!(ShortString),
        WireType::ShortData => quote!(ShortData),
        WireType::Charset(charset) => quote!(UtfIn(#protocol::Charset::#charset.name())),
    });
    quote!(#protocol::__derive::Field {
        name: #name,
        docs: &[#(#docs),*],
        shape: <#rust_type as #protocol::Describe>::shape() #(.written_as(#protocol::__derive::Wire::#chosen))*,
    })
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}
