//! Gives a `Mirror` view messages: ones that `Pages` wrote, damaged ones, and arbitrary bytes.
//!
//! Sound messages leave it as the rules of `docs/view-format.md` say. After any message at all, it holds just what it
//! has told its caller of.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mapbound_fuzz::{bounded, some_bytes};
use mapbound_protocol::view::{Change, Entity, Header, Layout, Mirror, Pages, Steps, ViewError};
use mapbound_protocol::{Lane, Rest, encode};
use std::collections::{BTreeMap, BTreeSet};

const TICKS_MAX: usize = 30;
const STEPS_PER_UNIT: f32 = 4.0;

/// The indices of fields that are written and compared.
const INDICES: [u8; 4] = [0, 1, 7, 255];

type Fields = BTreeMap<u8, Vec<u8>>;

#[derive(Clone, Debug, PartialEq)]
struct Seen {
    tick: u32,
    position: [f32; 3],
    fields: Fields,
}

type View = BTreeMap<u32, Seen>;

fn seen(entity: &Entity) -> (u32, Seen) {
    let field = |index: u8| Some((index, entity.field::<Rest>(index.into())?.expect("any bytes will do").0.to_vec()));
    let fields = INDICES.into_iter().filter_map(field).collect();
    (entity.id(), Seen { tick: entity.tick(), position: entity.position(), fields })
}

#[derive(Default)]
struct Client {
    mirror: Mirror,
    /// What a game would know from the changes that it was told of.
    told: View,
}

impl Client {
    fn apply(&mut self, message: &[u8]) -> Result<(), ViewError> {
        // A record of a few bytes can give an entity all 256 fields.
        let bytes_max = 16 * 1024 + 1024 * message.len() + 512 * self.told.len();
        let tell = |change, entity: &Entity| {
            let (id, now) = seen(entity);
            let old = if change == Change::Despawned { self.told.remove(&id) } else { self.told.insert(id, now) };
            assert_eq!(old.is_none(), change == Change::Spawned, "{change:?} of {id}");
        };
        let outcome = bounded(bytes_max, || self.mirror.apply(message, tell));
        assert_eq!(Vec::from_iter(self.mirror.entities().iter().map(seen)), Vec::from_iter(self.told.clone()));
        outcome
    }
}

struct Server {
    layout: Layout,
    axes: usize,
    reach: i32,
    header: Header,
    view: View,
}

impl Server {
    fn new(input: &mut Unstructured, epoch: u16) -> Result<Self> {
        let (axes, reach) = (input.int_in_range(2..=3)?, (1 << input.int_in_range(0..=20)?) - 1);
        let layout = Layout::new(axes, reach as u32, STEPS_PER_UNIT).expect("it is within 21 bits");
        let header = Header { opcode: 0, epoch, tick: input.arbitrary()?, last_input: 0, origin: input.arbitrary()? };
        Ok(Self { layout, axes, reach, header, view: View::new() })
    }

    /// One tick's messages, without their opcode.
    fn tick(&mut self, input: &mut Unstructured, is_first: bool) -> Result<Vec<Vec<u8>>> {
        let (mut pages, mut ids) = (Pages::new(self.layout), BTreeSet::new());
        self.header.tick = self.header.tick.wrapping_add(input.int_in_range(1..=3)?);
        if is_first {
            pages.reset(Some(0));
        }
        for _ in 0..input.int_in_range(0..=7)? {
            ids.insert(input.int_in_range(0..=7)? + input.choose(&[0, 124, 254, 16_380, (1 << 29) - 8])?);
        }
        ids.into_iter().try_for_each(|id| self.record(input, &mut pages, id))?;
        Ok(pages.messages(self.header, Lane(0)).map(|it| encode(it).expect("it is short").split_off(2)).collect())
    }

    fn record(&mut self, input: &mut Unstructured, pages: &mut Pages, id: u32) -> Result<()> {
        let mut at: Steps = [0; 3];
        for (axis, origin) in at.iter_mut().zip(self.header.origin).take(self.axes) {
            *axis = origin.wrapping_add(input.int_in_range(-self.reach..=self.reach)?);
        }
        let (tick, position) = (self.header.tick, at.map(|axis| axis as f32 / STEPS_PER_UNIT));
        let (packed, fields) = (self.layout.pack(at), fields(input)?);
        let listed = fields.iter().map(|(&index, value)| (index, &value[..]));
        match (self.view.get_mut(&id), input.int_in_range(0..=4u8)?) {
            (None, _) => {
                pages.spawn(id, packed, listed);
                self.view.insert(id, Seen { tick, position, fields });
            }
            (Some(_), 0) => {
                pages.despawn(id);
                self.view.remove(&id);
            }
            (Some(entity), 1) => {
                pages.fields(id, listed);
                entity.fields.extend(fields);
            }
            (Some(entity), kind) => {
                if kind == 2 {
                    pages.rest(id, packed)
                } else {
                    pages.moved(id, packed)
                }
                (entity.tick, entity.position) = (tick, position);
            }
        }
        Ok(())
    }
}

fn fields(input: &mut Unstructured) -> Result<Fields> {
    let count = input.int_in_range(0..=2)?;
    let mut field = || Ok((*input.choose(&INDICES)?, some_bytes(input, 3)?.repeat(*input.choose(&[1, 1, 1, 200])?)));
    (0..count).map(|_| field()).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| play(&mut Unstructured::new(input)).unwrap_or_default());

fn play(input: &mut Unstructured) -> Result<()> {
    let (mut client, mut server, mut sent) = (Client::default(), Server::new(input, 0)?, Vec::new());
    for turn in 0..input.int_in_range(1..=TICKS_MAX)? {
        let is_first = turn == 0 || input.ratio(1, 16)? && !input.is_empty();
        if is_first && turn > 0 {
            server = Server::new(input, turn as u16)?;
        }
        for message in server.tick(input, is_first)? {
            client.apply(&message).expect("the message is sound");
            sent.push(message);
        }
        assert_eq!(client.mirror.strays(), 0);
        assert_eq!(client.told, server.view);
    }
    for late_moves in sent.iter().rev().filter(|message| message[0] & 15 == 0) {
        client.apply(late_moves).expect("the message is sound");
    }
    assert_eq!(client.told, server.view);
    for _ in 0..TICKS_MAX {
        if input.is_empty() {
            break;
        }
        let sound = input.choose(&sent)?;
        let (start, end) = (input.int_in_range(0..=sound.len())?, input.int_in_range(0..=sound.len())?);
        _ = client.apply(&[&sound[..start], some_bytes(input, 255)?, &sound[end..]].concat());
    }
    Ok(())
}
