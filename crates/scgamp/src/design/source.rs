use std::path::Path;

use glm_core::{Field, Prior};
use ndarray::ArrayView;
use sc_design::{BaseMatrix, Coupling};
use sensing::{Design, Ensemble};

use crate::{Error, Result, design_file};

/// What a user's `design` argument names.
#[derive(Clone, Debug, PartialEq)]
pub enum DesignSource {
    /// A spec or a base matrix, at no particular size.
    Coupling(Coupling),
    /// A design file.
    Stored(Design),
}

impl DesignSource {
    /// The file that a `design` argument names, unless it is a spec.
    pub fn file(text: &str) -> Option<&Path> {
        let (path, name) = (Path::new(text), text.split(':').next().unwrap_or(text));
        let is_spec = ["iid", "band", "allocated"]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name.trim()));
        let is_path = path.exists() || name.contains(['.', '/', '\\']) || name.len() == 1;
        (is_path && !is_spec).then_some(path)
    }

    /// Reads a spec such as `band:omega=6,lambda=40`, a design file, or an array file that holds a
    /// base matrix.
    pub fn open(text: &str) -> Result<Self> {
        let Some(path) = Self::file(text) else {
            return Ok(Self::Coupling(text.parse()?));
        };
        if !scgamp_files::is_array(path) {
            return design_file::read(path).map(Self::Stored);
        }
        let array = scgamp_files::read_array(path)?;
        let (shape, (weights, is_complex)) = (array.shape.clone(), array.into_row_major_f64());
        match ArrayView::from_shape(shape, &weights).and_then(ArrayView::into_dimensionality) {
            Ok(weights) if !is_complex => {
                Ok(Self::Coupling(BaseMatrix::from_dense(weights)?.into()))
            }
            _ => Err(Error::Invalid(format!(
                "{text}: a base matrix must be a real table of rows and columns"
            ))),
        }
    }

    /// The design without its size, ensemble and seed.
    pub fn coupling(&self) -> Coupling {
        match self {
            Self::Coupling(coupling) => coupling.clone(),
            Self::Stored(design) => (&design.layout).into(),
        }
    }

    /// The design itself, if this is a design file.
    pub fn stored(&self) -> Option<&Design> {
        match self {
            Self::Coupling(_) => None,
            Self::Stored(design) => Some(design),
        }
    }

    /// The ensemble: as `given`, else a design file's, else the default for signals of `field`.
    pub fn ensemble(&self, given: Option<Ensemble>, field: Field) -> Ensemble {
        given
            .or(self.stored().map(|design| design.ensemble))
            .unwrap_or(Ensemble::default_for(field))
    }

    /// n: as `given`, else a design file's.
    pub fn n(&self, given: Option<usize>) -> Result<usize> {
        given
            .or(self.stored().map(|design| design.layout.n()))
            .ok_or_else(|| missing("n"))
    }

    /// The same, or else the δ of each of some `rates`, in bits a measurement.
    pub fn deltas_or_rates(
        &self,
        deltas: Option<Vec<f64>>,
        rates: Option<Vec<f64>>,
        prior: &dyn Prior,
    ) -> Result<Vec<f64>> {
        let of_rates = rates.map(|rates| {
            rates
                .into_iter()
                .map(|rate| delta_of_rate(prior, rate, deltas.is_some()))
                .collect()
        });
        self.deltas(of_rates.transpose()?.or(deltas))
    }

    /// The values of δ: as `given`, else a design file's.
    pub fn deltas(&self, given: Option<Vec<f64>>) -> Result<Vec<f64>> {
        given
            .or(self.stored().map(|design| vec![design.layout.delta()]))
            .ok_or_else(|| missing("delta"))
    }
}

fn missing(name: &str) -> Error {
    Error::Invalid(format!(
        "`{name}` is needed unless the design is a design file"
    ))
}

pub(super) fn delta_of_rate(prior: &dyn Prior, rate: f64, has_delta: bool) -> Result<f64> {
    match prior.entropy() {
        _ if has_delta => Err(Error::Invalid("give `delta` or `rate`, not both".into())),
        Some(bits) if rate > 0.0 && rate.is_finite() => Ok(bits / rate),
        Some(_) => Err(Error::Invalid(format!(
            "the rate must be above 0, not {rate}"
        ))),
        None => Err(Error::Invalid(
            "`rate` needs a discrete prior, or `sections`".into(),
        )),
    }
}
