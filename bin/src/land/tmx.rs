//! Reads the terrain from a Tiled map, once, as the shard starts.

use super::outline::Outline;
use super::terrain::{Cover, Terrain, Tile};
use mapbound::anyhow::{Context as _, anyhow};
use mapbound::prelude::*;
use std::cell::Cell;
use std::io::{self, Cursor};
use std::path::Path;
use std::sync::Once;
use std::{fs, panic};
use tiled::{Layer, LayerTile, Loader, Map, Object, Orientation, Properties, PropertyValue, TileLayer};

/// The most columns, and the most rows.
const SIDE_MAX: u32 = 4096;

/// The map in a file.
pub(crate) fn load(path: &Path) -> Result<Terrain> {
    terrain(&Loader::with_reader(|path: &Path| read_xml(path).map(Cursor::new)).load_tmx_map(path).map_err(explain)?)
}

/// A map that refers to no other file.
pub(crate) fn parse(text: &'static str) -> Result<Terrain> {
    terrain(&Loader::with_reader(|_: &Path| io::Result::Ok(Cursor::new(text))).load_tmx_map("map.tmx")?)
}

/// The messages of `tiled` hold their causes already, but some do not say what was being read.
fn explain(error: tiled::Error) -> mapbound::Error {
    use tiled::Error::{Base64DecodingError, CsvDecodingError, DecompressingError, InvalidEncodingFormat};
    match error {
        Base64DecodingError(_) | CsvDecodingError(_) | DecompressingError(_) => {
            anyhow!("a tile layer's data is damaged: {error}")
        }
        InvalidEncodingFormat { .. } => anyhow!("{error}; set the map's Tile Layer Format to CSV or Base64"),
        tiled::Error::UnknownPropertyType { type_name } if type_name == "color" => {
            anyhow!("a color property is unset; give it a color or remove it")
        }
        _ => anyhow!("{error}"),
    }
}

/// Reads a map, or a tileset or a template that it refers to.
fn read_xml(path: &Path) -> io::Result<String> {
    let text = fs::read_to_string(path)?;
    if !text.trim_start_matches('\u{feff}').trim_start().starts_with('<') {
        return Err(io::Error::other("it is not XML; save maps as TMX, tilesets as TSX and templates as TX"));
    }
    // Read as part of the map, a tileset's fault would not come with its file's name.
    if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("tsx")) {
        Loader::new().load_tsx_tileset(path).map_err(io::Error::other)?;
    }
    Ok(text)
}

fn terrain(map: &Map) -> Result<Terrain> {
    let Map { orientation, width, height, .. } = *map;
    ensure!(orientation == Orientation::Orthogonal, "the map is {orientation}, and must be orthogonal");
    ensure!(!map.infinite(), "the map is infinite; untick Infinite in its properties");
    ensure!(map.tile_width > 0 && map.tile_height > 0, "the map's tiles have no size");
    ensure!(width.max(height) <= SIDE_MAX, "the map is {width} by {height} tiles, and the limit is {SIDE_MAX} a side");
    let layers = Layers::of(map);
    let mut terrain = walls(map, &layers)?;
    layers.each_object("portals", |object, outline| {
        let (to, mut tiles) = (portal_map(object)?, outline.tiles(terrain.last_tile()));
        tiles.retain(|&tile| !terrain.is_wall(tile));
        ensure!(!tiles.is_empty(), "it lies in a wall or off the map, where nobody can step into it");
        terrain.portals.extend(tiles.into_iter().map(|tile| (tile, to)));
        Ok(())
    })?;
    layers.each_object("spawns", |_, outline| footing(&terrain, outline).map(|tile| terrain.spawns.push(tile)))?;
    layers.each_object("npcs", |npc, outline| {
        footing(&terrain, outline).map(|tile| terrain.npcs.push((npc.name.clone(), tile)))
    })?;
    ensure!(!terrain.spawns.is_empty(), "the map has no spawn point; put one in an object layer named \"spawns\"");
    Ok(terrain)
}

/// Every layer that is not a group, with its offset in pixels, which includes those of its groups.
struct Layers<'a>(Vec<(Layer<'a>, [f32; 2])>);

impl<'a> Layers<'a> {
    fn of(map: &'a Map) -> Self {
        let mut layers = Self(Vec::new());
        map.layers().for_each(|layer| layers.add(layer, [0.0; 2]));
        layers
    }

    fn add(&mut self, layer: Layer<'a>, [x, y]: [f32; 2]) {
        let offset = [x + layer.offset_x, y + layer.offset_y];
        match layer.as_group_layer() {
            Some(group) => group.layers().for_each(|layer| self.add(layer, offset)),
            None => self.0.push((layer, offset)),
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = (Layer<'a>, [f32; 2])> {
        self.0.iter().copied().filter(|(layer, _)| layer.name.trim().eq_ignore_ascii_case(name))
    }

    fn each_object(&self, name: &str, mut each: impl FnMut(&Object, &Outline) -> Result) -> Result {
        for (layer, offset) in self.named(name) {
            let name = &layer.name;
            let objects = layer.as_object_layer().with_context(|| format!("layer {name:?} must be an object layer"))?;
            for object in objects.objects() {
                let (outline, place) =
                    (Outline::of(&object, offset), || format!("object {} in layer {name:?}", object.id()));
                ensure!(outline.is_finite(), "{}: its position or size is not a finite number", place());
                each(&object, &outline).with_context(place)?;
            }
        }
        Ok(())
    }
}

fn walls(map: &Map, layers: &Layers) -> Result<Terrain> {
    let mut walls = Vec::new();
    for (layer, offset) in layers.named("walls") {
        let name = &layer.name;
        let tiles = layer.as_tile_layer().with_context(|| format!("layer {name:?} must be a tile layer"))?;
        ensure!(is_whole(map, &tiles), "layer {name:?} does not hold the map's {} by {} tiles", map.width, map.height);
        walls.push(Sheet::new(map, tiles, offset));
    }
    let names: Vec<_> = layers.0.iter().map(|(layer, _)| &layer.name).collect();
    ensure!(!walls.is_empty(), "the map needs a tile layer named \"walls\", even if it is empty; it has {names:?}");
    // The ground is only for looks, so a layer that cannot be used is no fault.
    let ground = layers.named("ground").filter_map(|(layer, offset)| Some((layer.as_tile_layer()?, offset)));
    let ground: Vec<_> = ground.filter(|it| is_whole(map, &it.0)).map(|it| Sheet::new(map, it.0, it.1)).collect();
    let top = |sheets: &[Sheet], tile, plain| Some(cover(sheets.iter().rev().find_map(|it| it.get(tile))?, plain));
    Ok(Terrain::new(map.width.cast_signed(), map.height.cast_signed(), |tile| {
        top(&walls, tile, Cover::Wall).or_else(|| top(&ground, tile, Cover::Grass)).unwrap_or(Cover::Grass)
    }))
}

/// A tile layer, and its offset in whole tiles.
struct Sheet<'a>(TileLayer<'a>, [i32; 2]);

impl<'a> Sheet<'a> {
    fn new(map: &Map, tiles: TileLayer<'a>, [x, y]: [f32; 2]) -> Self {
        Self(tiles, [x / map.tile_width as f32, y / map.tile_height as f32].map(|tiles| tiles.round() as i32))
    }

    fn get(&self, Tile(column, row): Tile) -> Option<LayerTile<'a>> {
        self.0.get_tile(column.saturating_sub(self.1[0]), row.saturating_sub(self.1[1]))
    }
}

/// What a tile's class says that it is, unless that differs from `plain` in whether it blocks.
fn cover(tile: LayerTile, plain: Cover) -> Cover {
    let named = tile.get_tile().and_then(|tile| {
        let class = tile.user_type.trim();
        Cover::ALL.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(class))
    });
    named.map(|(cover, _)| cover).filter(|cover| cover.blocks() == plain.blocks()).unwrap_or(plain)
}

/// `tiled` neither checks nor tells how many tiles it has read, and panics when asked for one that was missing. So
/// this asks for the last, and keeps that panic off the screen.
fn is_whole(map: &Map, layer: &TileLayer) -> bool {
    static HOOK: Once = Once::new();
    thread_local!(static IS_PROBING: Cell<bool> = const { Cell::new(false) });
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| _ = (!IS_PROBING.get()).then(|| report(panic))));
    });
    IS_PROBING.set(true);
    let last = panic::catch_unwind(|| layer.get_tile(map.width.cast_signed() - 1, map.height.cast_signed() - 1));
    IS_PROBING.set(false);
    last.is_ok() && layer.width().zip(layer.height()) == Some((map.width, map.height))
}

/// A tile object that has no `map` of its own takes its tile's.
fn portal_map(object: &Object) -> Result<i32> {
    let find = |properties: &Properties| {
        let spellings = properties.iter().filter(|(name, _)| name.trim().eq_ignore_ascii_case("map"));
        spellings.max_by_key(|(name, _)| *name).map(|(_, value)| value.clone())
    };
    let value = find(&object.properties).or_else(|| find(&object.get_tile()?.get_tile()?.properties));
    let value = value.context("it needs a property named \"map\", with the number of the map that it leads to")?;
    let number = match &value {
        PropertyValue::IntValue(number) => Some(*number),
        PropertyValue::StringValue(text) => text.trim().parse().ok(),
        _ => None,
    };
    number.filter(|&it| it >= 0).with_context(|| format!("its \"map\" must be an int from 0 up, and is {value:?}"))
}

/// The tile that a spawn point or an NPC stands on.
fn footing(terrain: &Terrain, outline: &Outline) -> Result<Tile> {
    let tile @ Tile(column, row) = outline.middle();
    ensure!(!terrain.is_wall(tile), "its tile ({column}, {row}) is in a wall or off the map");
    ensure!(terrain.is_open(tile), "its tile ({column}, {row}) is in a portal");
    Ok(tile)
}
