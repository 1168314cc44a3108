//! Finds the name under which the crate being compiled can reach `mapbound-protocol`.

use proc_macro_crate::{FoundCrate, crate_name};
use quote::{format_ident, quote};
use syn::{Path, parse_quote};

/// Looks through the crate's `Cargo.toml`, following renames. Without one, it assumes a game built on `mapbound`.
pub fn find() -> Path {
    let routes =
        [("mapbound-protocol", quote!()), ("mapbound", quote!(::protocol)), ("mapbound-client", quote!(::protocol))];
    let found = routes.into_iter().find_map(|(package, module)| {
        let name = match crate_name(package).ok()? {
            FoundCrate::Name(name) => format_ident!("{name}"),
            // `crate` would be wrong in the package's examples and doctests, so its library aliases itself instead.
            FoundCrate::Itself => format_ident!("{}", package.replace('-', "_")),
        };
        Some(parse_quote!(::#name #module))
    });
    found.unwrap_or_else(|| parse_quote!(::mapbound::protocol))
}
