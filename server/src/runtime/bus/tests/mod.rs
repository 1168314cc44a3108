mod delivery;
mod support;
mod trust;
