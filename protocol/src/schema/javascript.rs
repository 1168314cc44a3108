//! Writes bindings as an ES module, and as its TypeScript declarations.
//!
//! The names that are made up here hold a `$`, which no Rust name can.

use super::Type;
use super::shape::{Declaration, Docs, Form, Layout, Shape, Wire};

const HEADER: &str = "// Generated from the game's Rust declarations by its `bindings` command. Do not edit.\n";

/// The longest array whose type spells out its length.
const TUPLE_MAX: usize = 4;

/// What JSDoc reads as types of its own, and the one global that the bindings use.
const TAKEN: [&str; 11] = [
    "Array",
    "Boolean",
    "Function",
    "Null",
    "Number",
    "Object",
    "Promise",
    "String",
    "Uint8Array",
    "Undefined",
    "Void",
];

/// A named type: an object with these properties, or else an alias.
struct Definition {
    name: String,
    docs: Vec<String>,
    body: Result<Vec<Property>, String>,
}

struct Property {
    name: String,
    docs: Vec<String>,
    annotation: String,
}

pub(super) fn module(types: &[Type], client: &str) -> String {
    let mut out = format!("{HEADER}\nimport {{ codecs as $ }} from {client:?};\n");
    for it in types {
        definitions(it).iter().for_each(|definition| out += &format!("\n{}", jsdoc(definition)));
        let (name, mut docs) = (type_name(&it.declaration), lines(it.declaration.docs));
        docs.push(format!("@type {{import({client:?}).Codec<{name}>}}"));
        out += &format!("\n{}export const {name} = $.declared({name:?}, () => [\n", comment(&docs, ""));
        it.layouts.iter().for_each(|it| out += &format!("  {},\n", layout(it)));
        out += "]);\n";
    }
    out
}

pub(super) fn declarations(types: &[Type], client: &str) -> String {
    let mut out = format!("{HEADER}\nimport type {{ Codec as $Codec }} from {client:?};\n");
    for it in types {
        definitions(it).iter().for_each(|definition| out += &format!("\n{}", typescript(definition)));
        let (name, docs) = (type_name(&it.declaration), comment(&lines(it.declaration.docs), ""));
        out += &format!("\n{docs}export const {name}: $Codec<{name}>;\n");
    }
    out
}

/// Every keyword starts with a small letter.
pub(super) fn type_name(Declaration { name, .. }: &Declaration) -> String {
    let is_taken = TAKEN.contains(&name.as_str()) || name.starts_with(|first: char| first.is_ascii_lowercase());
    format!("{name}{}", if is_taken { "$" } else { "" })
}

/// The contents of a tuple struct or tuple variant, as one value.
fn unnamed(layout: &Layout) -> Option<Shape> {
    match &layout.fields[..] {
        fields if fields.first().is_none_or(|field| field.name.is_some()) => None,
        [only] => Some(only.shape.clone()),
        fields => Some(Shape(Form::Tuple(fields.iter().map(|field| field.shape.clone()).collect()))),
    }
}

fn members(layout: &Layout) -> Vec<(String, Vec<String>, Shape)> {
    if let Some(shape) = unnamed(layout) {
        return vec![("value".into(), layout.fields.iter().flat_map(|field| lines(field.docs)).collect(), shape)];
    }
    let key = |name: &str| {
        let is_taken = name == "__proto__" || (name == "type" && layout.variant.is_some());
        format!("{name}{}", if is_taken { "$" } else { "" })
    };
    layout.fields.iter().filter_map(|field| Some((key(field.name?), lines(field.docs), field.shape.clone()))).collect()
}

fn layout(layout: &Layout) -> String {
    let mut parts = Vec::from_iter(layout.variant.map(|variant| format!("type: {variant:?}")));
    parts.extend(layout.prefix.map(|(kind, number)| format!("{kind}: {number}")));
    parts.extend(layout.droppable.then(|| "droppable: true".into()));
    if let Some(shape) = unnamed(layout).filter(|_| layout.variant.is_none()) {
        parts.push(format!("wraps: {}", codec(&shape)));
    } else if !layout.fields.is_empty() {
        let fields = members(layout).into_iter().map(|(name, _, shape)| format!("{name}: {}", codec(&shape)));
        parts.push(format!("fields: {{ {} }}", commas(fields)));
    }
    format!("{{ {} }}", parts.join(", "))
}

fn codec(Shape(form): &Shape) -> String {
    match form {
        Form::Value { wire, nullable } => {
            let arguments = if let Wire::UtfIn(charset) = wire { format!("({charset:?})") } else { String::new() };
            format!("$.{}{arguments}{}", wire.name(), if *nullable { ".orNull" } else { "" })
        }
        Form::List(element) => format!("$.list({})", codec(element)),
        Form::Array(element, count) => format!("$.array({}, {count})", codec(element)),
        Form::Tuple(parts) => format!("$.tuple({})", commas(parts.iter().map(codec))),
        Form::Boxed(inner) => format!("$.boxed({})", codec(inner)),
        Form::Declared(declaration) => type_name(declaration),
    }
}

fn annotation(Shape(form): &Shape) -> String {
    match form {
        Form::Value { wire, nullable } => {
            let name = match wire {
                Wire::Bool => "boolean",
                Wire::Number(_) | Wire::Length => "number",
                Wire::Long(_) => "bigint",
                Wire::Data | Wire::ShortData | Wire::Rest => "Uint8Array",
                Wire::Utf | Wire::UtfIn(_) | Wire::String | Wire::ShortString => "string",
            };
            format!("{name}{}", if *nullable { " | null" } else { "" })
        }
        Form::Array(element, count @ ..=TUPLE_MAX) => format!("[{}]", commas((0..*count).map(|_| annotation(element)))),
        Form::List(element) | Form::Array(element, _) => match annotation(element) {
            union if union.ends_with(" | null") => format!("({union})[]"),
            element => format!("{element}[]"),
        },
        Form::Tuple(parts) => format!("[{}]", commas(parts.iter().map(annotation))),
        Form::Boxed(inner) => annotation(inner),
        Form::Declared(declaration) => type_name(declaration),
    }
}

/// One for a struct. For an enum, one for each variant and then their union.
fn definitions(Type { declaration, layouts }: &Type) -> Vec<Definition> {
    let (name, docs) = (type_name(declaration), lines(declaration.docs));
    let properties = |layout: &Layout| {
        let tag = layout.variant.map(|variant| ("type".into(), Vec::new(), format!("{variant:?}")));
        let fields = members(layout).into_iter().map(|(name, docs, shape)| (name, docs, annotation(&shape)));
        tag.into_iter().chain(fields).map(|(name, docs, annotation)| Property { name, docs, annotation }).collect()
    };
    if let [layout @ Layout { variant: None, .. }] = &layouts[..] {
        let body = unnamed(layout).map_or_else(|| Ok(properties(layout)), |shape| Err(annotation(&shape)));
        return vec![Definition { name, docs, body }];
    }
    let variant = |layout: &Layout| {
        let name = format!("{name}${}", layout.variant?);
        Some(Definition { name, docs: lines(layout.docs), body: Ok(properties(layout)) })
    };
    let mut all: Vec<_> = layouts.iter().filter_map(variant).collect();
    let union = all.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(" | ");
    all.push(Definition { name, docs, body: Err(union) });
    all
}

fn jsdoc(Definition { name, docs, body }: &Definition) -> String {
    let mut all = docs.clone();
    all.push(format!("@typedef {{{}}} {name}", body.as_ref().err().map_or("object", String::as_str)));
    for Property { name, docs, annotation } in body.iter().flatten() {
        all.push(format!("@property {{{annotation}}} {name} {}", docs.join(" ")));
    }
    comment(&all, "")
}

fn typescript(Definition { name, docs, body }: &Definition) -> String {
    let property = |it: &Property| format!("{}  {}: {};\n", comment(&it.docs, "  "), it.name, it.annotation);
    let body = match body {
        Ok(properties) => format!("{{\n{}}}", properties.iter().map(property).collect::<String>()),
        Err(alias) => alias.clone(),
    };
    format!("{}export type {name} = {body};\n", comment(docs, ""))
}

/// The text of a doc comment, made unable to end a comment or to start a tag.
fn lines(docs: Docs) -> Vec<String> {
    let clean = |line: &str| line.strip_prefix(' ').unwrap_or(line).replace("*/", "*\\/").replace('@', "&#64;");
    docs.iter().flat_map(|text| text.split('\n')).map(clean).collect()
}

fn comment(lines: &[String], indent: &str) -> String {
    match lines {
        [] => String::new(),
        [line] => format!("{indent}/** {} */\n", line.trim()),
        _ => {
            let starred = lines.iter().map(|line| format!("{indent} * {line}").trim_end().to_owned() + "\n");
            format!("{indent}/**\n{}{indent} */\n", starred.collect::<String>())
        }
    }
}

fn commas(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
