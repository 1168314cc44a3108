//! The plaza: a place to talk, with no rules of its own.

use crate::Hero;
use mapbound::Config;
use mapbound::prelude::*;
use serde::{Deserialize, Deserializer, de};

/// The numbers from here up belong to other maps.
const PLAZAS_MAX: u32 = 100_000;

#[derive(Deserialize)]
#[serde(default)]
struct Settings {
    #[serde(deserialize_with = "count")]
    count: u32,
    #[serde(deserialize_with = "count")]
    first: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { count: 4, first: 0 }
    }
}

fn count<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    let count = u32::deserialize(input).ok().filter(|&count| count <= PLAZAS_MAX);
    count.ok_or_else(|| de::Error::custom(format!("expected a whole number up to {PLAZAS_MAX}")))
}

struct Plaza;

impl Scene for Plaza {
    type Player = Hero;
}

pub(crate) fn blueprint(config: &Config) -> Result<Blueprint<Hero>> {
    let Settings { count, first } = config.section("plaza")?;
    ensure!(
        first + count <= PLAZAS_MAX,
        "{count} plazas from {first} on would reach map {PLAZAS_MAX}, which is the field"
    );
    Ok(Blueprint::new("plaza", |_| Ok(Plaza)).maps(first..first + count).sleep_when_empty())
}
