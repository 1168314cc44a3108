//! A queue in the order of serial numbers, in which any entry can be removed cheaply.
//!
//! Nearly all use is at the two ends, where it is a plain ring. One that is removed from the middle leaves a gap,
//! and the gaps are closed together once the ring is mostly unused.

use std::collections::VecDeque;

pub(super) struct Line<T> {
    /// The first is never a gap.
    slots: VecDeque<(u64, Option<T>)>,
    len: usize,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { slots: VecDeque::new(), len: 0 }
    }
}

impl<T> Line<T> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn first(&self) -> Option<(u64, &T)> {
        self.slots.front().and_then(|(serial, value)| Some((*serial, value.as_ref()?)))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().filter_map(|(_, value)| value.as_ref())
    }

    #[inline]
    pub(super) fn insert(&mut self, serial: u64, value: T) {
        self.len += 1;
        if self.slots.back().is_none_or(|last| last.0 < serial) {
            self.slots.push_back((serial, Some(value)));
        } else {
            self.slots.insert(self.position(serial), (serial, Some(value)));
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, serial: u64) -> Option<T> {
        let index = if self.slots.front()?.0 == serial { 0 } else { self.position(serial) };
        let value = self.slots.get_mut(index).filter(|slot| slot.0 == serial)?.1.take()?;
        self.len -= 1;
        while self.slots.pop_front_if(|slot| slot.1.is_none()).is_some() {}
        if self.slots.capacity() > 4 * self.len + 8 {
            self.slots.retain(|slot| slot.1.is_some());
            self.slots.shrink_to(2 * self.len);
        }
        Some(value)
    }

    fn position(&self, serial: u64) -> usize {
        self.slots.partition_point(|slot| slot.0 < serial)
    }
}
