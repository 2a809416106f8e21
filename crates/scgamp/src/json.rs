//! Fields that JSON does not carry as they are.

use serde::{Deserialize, Deserializer};

/// Reads back an error that overflowed, and so was written as null.
pub fn null_as_infinity<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f64::INFINITY))
}

/// A status by its name.
pub mod status {
    use amp::Status;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(status: &Status, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(status.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Status, D::Error> {
        let name = String::deserialize(from)?;
        let named = Status::ALL.into_iter().find(|status| status.name() == name);
        named.ok_or_else(|| D::Error::custom(format!("unknown status `{name}`")))
    }
}
