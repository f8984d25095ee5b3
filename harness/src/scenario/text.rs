//! Serde for values that a file writes as a short phrase.

use std::{fmt, marker::PhantomData, str::FromStr};

use serde::de::{self, MapAccess, value::MapAccessDeserializer};

/// Reads a type by `FromStr` and writes it by `Display`.
macro_rules! as_text {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}

/// Reads a `#[serde(remote = "Self")]` struct from its table, or by `FromStr` from a phrase.
/// Unlike an untagged enum, this keeps the line and cause of an error inside the table.
macro_rules! as_text_or_table {
    ($($name:ty),+) => {$(
        impl $crate::scenario::text::Table for $name {
            fn read<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                Self::deserialize(from)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, out)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_any($crate::scenario::text::TextOrTable(std::marker::PhantomData))
            }
        }
    )+};
}

pub(super) trait Table: FromStr<Err = String> {
    fn read<'de, D: de::Deserializer<'de>>(from: D) -> Result<Self, D::Error>;
}

pub(super) struct TextOrTable<T>(pub(super) PhantomData<T>);

impl<'de, T: Table> de::Visitor<'de> for TextOrTable<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string or a table")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
        T::read(MapAccessDeserializer::new(table))
    }
}

/// Reads `a, b, c`, or the word `empty` for no items.
pub(super) fn parse_list<T: FromStr>(text: &str, empty: &str) -> Result<Vec<T>, T::Err> {
    if text == empty {
        return Ok(Vec::new());
    }
    text.split(',').map(|item| item.trim().parse()).collect()
}

pub(super) fn write_list<T: fmt::Display>(
    out: &mut fmt::Formatter,
    items: &[T],
    empty: &str,
) -> fmt::Result {
    let Some((first, rest)) = items.split_first() else { return out.write_str(empty) };
    write!(out, "{first}")?;
    rest.iter().try_for_each(|item| write!(out, ", {item}"))
}
