//! The Rust client and bot engine of the mapbound MMO server framework.
