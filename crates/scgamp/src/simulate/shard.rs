use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// One of several equal shares of a sweep. It parses from `2/3`, the second of three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Shard {
    /// The shard, of as many as this one, that holds the trial at this place in the sweep.
    ///
    /// Trials are dealt in turn, so that the slow values of δ are spread over all shards.
    pub(super) fn holding(self, place: usize) -> Self {
        Self {
            number: place % self.count + 1,
            ..self
        }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| part.trim().parse::<usize>().ok();
        match text
            .split_once('/')
            .map(|parts| (number(parts.0), number(parts.1)))
        {
            Some((Some(number), Some(count))) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => Err(Error::Invalid(format!(
                "bad shard `{text}`: write I/K with I from 1 to K, such as 2/3"
            ))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
