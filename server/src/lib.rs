//! A framework for MMO servers.
