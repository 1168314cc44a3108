//! The demo's field, in the test kit, as a client's mirror sees it.

mod charts;
mod files;
mod npcs;
mod support;
mod walking;
