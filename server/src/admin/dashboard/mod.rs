//! The dashboard's files, which are served as they are written. The page only reads the admin API.

macro_rules! files {
    ($($name:literal),*) => { &[$((concat!("/", $name), include_bytes!($name))),*] };
}

/// Each file's path and contents.
pub(super) const FILES: &[(&str, &[u8])] = files!(
    "index.html",
    "style.css",
    "main.js",
    "api.js",
    "chart.js",
    "dom.js",
    "format.js",
    "lists.js",
    "shards.js",
    "status.js"
);
