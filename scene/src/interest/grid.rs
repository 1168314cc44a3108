//! Finds the entities near a point, by square cells over the first two axes.

use mapbound_protocol::view::Steps;
use rustc_hash::FxHashMap;

/// An entity's slot, with a copy of its position so that a scan reads nothing else.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) at: Steps,
    pub(super) slot: u32,
}

pub(super) struct Grid {
    cell_steps: i64,
    /// None is empty.
    cells: FxHashMap<[i64; 2], Vec<Spot>>,
    /// Each slot's place in its cell.
    places: Vec<u32>,
}

#[inline]
pub(super) fn distance_squared(a: Steps, b: Steps) -> i64 {
    (0..3).map(|axis| i64::from(a[axis] - b[axis]).pow(2)).sum()
}

impl Grid {
    pub(super) fn new(cell_steps: i64) -> Self {
        Self { cell_steps, cells: FxHashMap::default(), places: Vec::new() }
    }

    pub(super) fn insert(&mut self, spot: Spot) {
        let cell = self.cells.entry(self.cell(spot.at, 0)).or_default();
        self.places.resize(self.places.len().max(spot.slot as usize + 1), 0);
        self.places[spot.slot as usize] = cell.len() as u32;
        cell.push(spot);
    }

    pub(super) fn remove(&mut self, Spot { at, slot }: Spot) {
        let (key, place) = (self.cell(at, 0), self.places[slot as usize]);
        let cell = self.cells.get_mut(&key).expect("an entity is in its cell");
        cell.swap_remove(place as usize);
        match cell.get(place as usize) {
            Some(shifted) => self.places[shifted.slot as usize] = place,
            None if cell.is_empty() => _ = self.cells.remove(&key),
            None => {}
        }
    }

    pub(super) fn shift(&mut self, from: Steps, spot: Spot) {
        let key = self.cell(from, 0);
        if key == self.cell(spot.at, 0) {
            self.cells.get_mut(&key).expect("an entity is in its cell")[self.places[spot.slot as usize] as usize] =
                spot;
        } else {
            self.remove(Spot { at: from, ..spot });
            self.insert(spot);
        }
    }

    /// Gives `each` the cells that may hold something within `radius` of `center`.
    #[inline]
    pub(super) fn around(&self, center: Steps, radius: i64, mut each: impl FnMut(&[Spot])) {
        let (low, high) = (self.cell(center, -radius), self.cell(center, radius));
        if (high[0] - low[0] + 1).saturating_mul(high[1] - low[1] + 1) > self.cells.len() as i64 + 9 {
            // The hasher has no random seed, so this order is the same in every replay.
            return self.cells.values().for_each(|cell| each(cell));
        }
        for x in low[0]..=high[0] {
            (low[1]..=high[1]).filter_map(|y| self.cells.get(&[x, y])).for_each(|cell| each(cell));
        }
    }

    #[inline]
    fn cell(&self, at: Steps, offset: i64) -> [i64; 2] {
        [0, 1].map(|axis| (i64::from(at[axis]) + offset).div_euclid(self.cell_steps))
    }
}
