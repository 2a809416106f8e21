use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A name with parameters: `name` or `name:key=value,key=value`, with lists separated by `/`.
///
/// Letter case and spaces do not matter, and `_` reads as `-`. Printing a spec and parsing it
/// again gives the same numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    name: String,
    parameters: Vec<(String, Vec<f64>)>,
}

impl Spec {
    /// A spec with no parameters.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            parameters: Vec::new(),
        }
    }

    /// The spec with one parameter set.
    pub fn with(self, key: &str, value: f64) -> Self {
        self.with_list(key, vec![value])
    }

    /// The spec with one list parameter set.
    pub fn with_list(mut self, key: &str, values: Vec<f64>) -> Self {
        match self.parameters.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = values,
            None => self.parameters.push((key.to_owned(), values)),
        }
        self
    }

    /// The part before the colon.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The keys, in their order.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|(key, _)| key.as_str())
    }

    /// The values given for `key`, if any.
    pub fn get(&self, key: &str) -> Option<&[f64]> {
        let (_, values) = self.parameters.iter().find(|(name, _)| name == key)?;
        Some(values)
    }

    /// The values of a parameter that must be given.
    pub fn list(&self, key: &str) -> Result<&[f64]> {
        self.get(key)
            .ok_or_else(|| self.error(format!("`{}` needs `{key}`", self.name)))
    }

    /// The single value of a parameter that must be given.
    pub fn number(&self, key: &str) -> Result<f64> {
        match self.list(key)? {
            [value] => Ok(*value),
            _ => Err(self.error(format!("`{key}` takes one number, not a list"))),
        }
    }

    /// The single value of a parameter, or `default` where it is left out.
    pub fn number_or(&self, key: &str, default: f64) -> Result<f64> {
        self.get(key).map_or(Ok(default), |_| self.number(key))
    }

    /// The value of a parameter that must be given, and be a whole number from 1.
    pub fn count(&self, key: &str) -> Result<usize> {
        match self.number(key)? {
            value if value >= 1.0 && value.fract() == 0.0 => Ok(value as usize),
            value => Err(self.error(format!("{key} must be a whole number from 1, not {value}"))),
        }
    }

    /// The same parameters under another name.
    pub fn renamed(&self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            parameters: self.parameters.clone(),
        }
    }

    /// The spec without one parameter.
    pub fn without(mut self, key: &str) -> Self {
        self.parameters.retain(|(name, _)| name != key);
        self
    }

    /// Refuses any parameter outside `keys`.
    pub fn allow(&self, keys: &[&str]) -> Result<()> {
        match self.keys().find(|key| !keys.contains(key)) {
            None => Ok(()),
            Some(_) if keys.is_empty() => {
                Err(self.error(format!("`{}` takes no parameters", self.name)))
            }
            Some(key) => Err(self.error(format!(
                "unknown parameter `{key}`; `{}` takes {}",
                self.name,
                keys.join(", ")
            ))),
        }
    }

    /// An error that quotes this spec.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::Spec {
            spec: self.to_string(),
            cause: cause.to_string(),
        }
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let error = |cause: String| Error::Spec {
            spec: text.to_owned(),
            cause,
        };
        let word = |word: &str| word.trim().to_lowercase().replace('_', "-");
        let (name, parameters) = text.split_once(':').unwrap_or((text, ""));
        let mut spec = Self::named(&word(name));
        for parameter in parameters.split(',').filter(|p| !p.trim().is_empty()) {
            let (key, values) = parameter.split_once('=').ok_or_else(|| {
                error(format!(
                    "`{parameter}` is not key=value (lists use `/`, and decimals a point)"
                ))
            })?;
            let key = word(key);
            if spec.get(&key).is_some() {
                return Err(error(format!("`{key}` is given twice")));
            }
            let values = values.split('/').map(|value| {
                let number = value.trim().parse().ok().filter(|n: &f64| n.is_finite());
                number.ok_or_else(|| error(format!("`{key}` needs a finite number, not `{value}`")))
            });
            let values = values.collect::<Result<_>>()?;
            spec.parameters.push((key, values));
        }
        Ok(spec)
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        for (index, (key, values)) in self.parameters.iter().enumerate() {
            write!(f, "{}{key}", if index == 0 { ':' } else { ',' })?;
            for (position, value) in values.iter().enumerate() {
                let separator = if position == 0 { '=' } else { '/' };
                if *value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
                    write!(f, "{separator}{value}")?;
                } else {
                    write!(f, "{separator}{value:e}")?;
                }
            }
        }
        Ok(())
    }
}
