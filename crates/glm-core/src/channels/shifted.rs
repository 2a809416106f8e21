use std::sync::Arc;

use rand::Rng;

use crate::{Channel, Level, Outputs, Parameter, Result, Role, Score, Spec};

/// A real channel that sees z plus an intercept. It keeps the inner one's name and properties.
#[derive(Debug)]
pub(crate) struct Shifted {
    pub inner: Arc<dyn Channel>,
    pub intercept: f64,
}

impl Shifted {
    fn shifted(&self, z: &[f64]) -> Vec<f64> {
        z.iter().map(|z| z + self.intercept).collect()
    }
}

impl Channel for Shifted {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        self.inner.score(p + self.intercept, y, tau)
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        self.inner.scores(&self.shifted(p), y, tau, s, slope)
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.inner.sample(rng, &self.shifted(z), y);
    }

    fn spec(&self) -> Spec {
        self.inner.spec()
    }

    fn parameters(&self) -> Vec<Parameter> {
        let own = Parameter::new("intercept", self.intercept, Role::Intercept);
        [vec![own], self.inner.parameters()].concat()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        let inner = match &values[1..] {
            [] => Arc::clone(&self.inner),
            others => self.inner.with_parameters(others)?,
        };
        Ok(Arc::new(Self {
            inner,
            intercept: values[0],
        }))
    }

    fn outputs(&self) -> Outputs {
        self.inner.outputs()
    }

    fn gives_counts(&self) -> bool {
        self.inner.gives_counts()
    }

    /// The intercept changes sign along with x, and the solver must start as for any sign-blind y.
    fn is_symmetric(&self) -> bool {
        self.inner.is_symmetric()
    }

    fn blur(&self) -> f64 {
        self.inner.blur()
    }

    fn exact_share(&self) -> f64 {
        self.inner.exact_share()
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.inner.scale_free_noise()
    }
}
