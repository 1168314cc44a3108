//! Generates `impl Encode`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Path, parse_quote};

use crate::attributes::{Kind, WireType};
use crate::model::{Field, Layout, Message};

pub fn expand(message: &Message, protocol: &Path) -> TokenStream {
    let name = message.name;
    let generics = message.generics_bounded_by(&parse_quote!(#protocol::Encode));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let out = Ident::new("__out", Span::call_site());
    let encode_arms = message.layouts.iter().map(|layout| encode_arm(layout, &out, protocol));
    let delivery_arms = message.layouts.iter().map(|layout| delivery_arm(layout, protocol));
    quote! {
        #[automatically_derived]
        impl #impl_generics #protocol::Encode for #name #type_generics #where_clause {
            #[inline]
            fn encode(&self, #out: &mut #protocol::Writer<'_>) {
                match self { #(#encode_arms)* }
            }

            #[inline]
            fn delivery(&self) -> #protocol::Delivery {
                match self { #(#delivery_arms)* }
            }
        }
    }
}

fn encode_arm(layout: &Layout, out: &Ident, protocol: &Path) -> TokenStream {
    let path = layout.path();
    let prefix = layout.prefix.iter();
    let members = layout.fields.iter().map(|field| &field.member);
    let values: Vec<_> = (0..layout.fields.len()).map(|index| format_ident!("__field{index}")).collect();
    let writes = layout.fields.iter().zip(&values).map(|(field, value)| write(field, value, out, protocol));
    quote! {
        #path { #(#members: #values),* } => {
            #(#out.write(#prefix);)*
            #(#writes;)*
        }
    }
}

fn write(field: &Field, value: &Ident, out: &Ident, protocol: &Path) -> TokenStream {
    // Naming the field's type, and using its span, makes the compiler point at a field that has no encoding.
    let rust_type = field.rust_type;
    let nullable = quote!(<#rust_type as #protocol::__derive::AsNullable<_>>::as_nullable(#value));
    match &field.wire_type {
        None => quote!(<#rust_type as #protocol::Encode>::encode(#value, #out)),
        Some(WireType::Length) => quote_spanned!(rust_type.span()=> #out.write_length(*#value)),
        Some(WireType::String) => quote!(#out.write_string(#nullable)),
        Some(WireType::ShortString) => quote!(#out.write_short_string(#nullable)),
        Some(WireType::ShortData) => quote!(#out.write_short_data(#nullable)),
        Some(WireType::Charset(charset)) => quote!(#out.write_utf_in(#protocol::Charset::#charset, #nullable)),
    }
}

fn delivery_arm(layout: &Layout, protocol: &Path) -> TokenStream {
    let (path, lane) = (layout.path(), layout.lane);
    let kind = match layout.kind {
        None => quote!(RELIABLE),
        Some(Kind::Droppable) => quote!(DROPPABLE),
        Some(Kind::Unsequenced) => quote!(UNSEQUENCED),
    };
    quote!(#path { .. } => #protocol::Delivery::#kind.in_lane(#protocol::Lane(#lane)),)
}
