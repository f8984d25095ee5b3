//! JSON readers that take a value of the wrong type as absent.
//!
//! They let one pass over a page borrow what it needs, with no tree built in between, and keep
//! one odd field from failing the rest.

use std::{borrow::Cow, fmt, marker::PhantomData, str::FromStr};

use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

/// Any JSON value, left unread until its reader says what it should be.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Leaf<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Leaf<'a> {
    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    pub(super) fn json(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    pub(super) fn to_raw(self) -> Option<Box<RawValue>> {
        self.0.map(RawValue::to_owned)
    }

    /// A string that is not empty: official sellers send `""` for what they leave unset.
    pub(super) fn text(self) -> Option<String> {
        let json = self.json()?;
        let inner = json.strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') {
            // As bytes, serde_json accepts the half of a surrogate pair that JavaScript leaves
            // when it cuts a string.
            serde_json::Deserializer::from_str(json).deserialize_bytes(LossyText).ok()
        } else {
            (!inner.is_empty()).then(|| inner.to_owned())
        }
    }

    /// A string, or the digits of a number.
    pub(super) fn text_or_digits(self) -> Option<String> {
        let is_number = |json: &&str| json.starts_with(|first: char| first.is_ascii_digit());
        self.text().or_else(|| self.json().filter(is_number).map(str::to_owned))
    }

    /// A number or a boolean, quoted or not.
    pub(super) fn scalar<T: FromStr>(self) -> Option<T> {
        self.json()?.trim_matches('"').parse().ok()
    }

    pub(super) fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.json()?).ok()
    }
}

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// A type that is read from an object or from an array, and has its default otherwise.
pub(super) trait Container<'de>: Default {
    fn from_object<A: MapAccess<'de>>(mut object: A) -> Result<Self, A::Error> {
        while object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
        Ok(Self::default())
    }

    fn from_array<A: SeqAccess<'de>>(mut array: A) -> Result<Self, A::Error> {
        while array.next_element::<IgnoredAny>()?.is_some() {}
        Ok(Self::default())
    }

    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContainerVisitor(PhantomData))
    }
}

struct ContainerVisitor<T>(PhantomData<T>);

macro_rules! absent {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E: de::Error>(self $(, _: $type)?) -> Result<T, E> {
            Ok(T::default())
        }
    )*};
}

impl<'de, T: Container<'de>> Visitor<'de> for ContainerVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    absent!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));
    absent!(visit_i128(i128), visit_u128(u128), visit_str(&str));

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<T, A::Error> {
        T::from_object(object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<T, A::Error> {
        T::from_array(array)
    }
}

/// The fields of `T`, if the value is an object.
pub(super) struct Object<T>(pub(super) Option<T>);

impl<T: Default> Object<T> {
    pub(super) fn fields(self) -> T {
        self.0.unwrap_or_default()
    }
}

impl<T> Default for Object<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Container<'de> for Object<T> {
    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(object)).map(|fields| Self(Some(fields)))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(deserializer)
    }
}

/// The first `MAX` elements, if the value is an array. The bound keeps a few megabytes of `0,`
/// from becoming gigabytes of empty rows.
pub(super) struct List<T, const MAX: usize>(pub(super) Option<Vec<T>>);

impl<T, const MAX: usize> List<T, MAX> {
    pub(super) fn elements(self) -> impl Iterator<Item = T> {
        self.0.unwrap_or_default().into_iter()
    }
}

impl<T, const MAX: usize> Default for List<T, MAX> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>, const MAX: usize> Container<'de> for List<T, MAX> {
    fn from_array<A: SeqAccess<'de>>(mut array: A) -> Result<Self, A::Error> {
        let mut elements = Vec::new();
        while elements.len() < MAX {
            match array.next_element()? {
                Some(element) => elements.push(element),
                None => return Ok(Self(Some(elements))),
            }
        }
        while array.next_element::<IgnoredAny>()?.is_some() {}
        Ok(Self(Some(elements)))
    }
}

impl<'de, T: Deserialize<'de>, const MAX: usize> Deserialize<'de> for List<T, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(deserializer)
    }
}

/// A body as text, without the byte-order mark that JSON forbids and some servers send.
pub(super) fn text_of(body: &[u8]) -> Cow<'_, str> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    // The strict check is several times faster than the lossy one.
    str::from_utf8(body).map_or_else(|_| String::from_utf8_lossy(body), Cow::Borrowed)
}
