//! A part of a bundle that is kept compressed until it is needed.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Higher levels take much longer, and gain little.
const LEVEL: u8 = 3;

/// A `T` that serialises as compressed bytes, and is unpacked at its first use.
#[derive(Debug, Default)]
pub struct Packed<T> {
    bytes: Vec<u8>,
    value: OnceLock<T>,
}

impl<T: Default + DeserializeOwned> Deref for Packed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let unpack = || {
            let bytes = miniz_oxide::inflate::decompress_to_vec(&self.bytes).ok()?;
            postcard::from_bytes(&bytes).ok()
        };
        self.value.get_or_init(|| {
            if self.bytes.is_empty() { T::default() } else { unpack().expect("kc packed it") }
        })
    }
}

impl<T: Default + DeserializeOwned> DerefMut for Packed<T> {
    fn deref_mut(&mut self) -> &mut T {
        _ = &**self;
        self.value.get_mut().expect("it was just unpacked")
    }
}

impl<T: Default + DeserializeOwned + Serialize> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = postcard::to_allocvec(&**self).map_err(serde::ser::Error::custom)?;
        serializer.serialize_bytes(&miniz_oxide::deflate::compress_to_vec(&bytes, LEVEL))
    }
}

impl<'de, T> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Packed<T>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Packed { bytes: bytes.into(), value: OnceLock::new() })
    }
}
