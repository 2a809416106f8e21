//! Models and denoisers that are defined outside the workspace.

use std::sync::Arc;

use amp::glm_core::rand::Rng;
use amp::glm_core::special::log_normal_density;
use amp::glm_core::{
    Channel, ChannelFamily, Denoiser, Granularity, Level, Parameter, Posterior, Prior, PriorFamily,
    Result, Role, Score, Spec,
};

use super::*;

/// ±`size`, each half of the time.
#[derive(Debug)]
struct Signs(f64);

impl Prior for Signs {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let (size, odds) = (self.0, (-2.0 * self.0 * r.abs()).exp());
        Posterior {
            log_partition: size * r.abs() + ((1.0 + odds) / 2.0).ln() - f * size * size / 2.0,
            mean: size * (size * r).tanh(),
            variance: 4.0 * size * size * odds / (1.0 + odds).powi(2),
        }
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        x.fill_with(|| [self.0, -self.0][rng.next_u32() as usize % 2]);
    }

    fn spec(&self) -> Spec {
        Spec::named("signs").with("size", self.0)
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::new("size", self.0, Role::Positive)]
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Prior>> {
        Ok(Arc::new(Self(values[0])))
    }
}

const NOISE: f64 = 0.01;

/// y = z + `offset` + noise.
#[derive(Debug)]
struct Shifted(f64);

impl Channel for Shifted {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let (error, variance) = (y - self.0 - p, tau + NOISE);
        Score {
            log_evidence: log_normal_density(error, variance),
            s: error / variance,
            slope: variance.recip(),
        }
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        parse_channel(&format!("linear:noise-var={NOISE}"))
            .unwrap()
            .sample(rng, z, y);
        y.iter_mut().for_each(|y| *y += self.0);
    }

    fn spec(&self) -> Spec {
        Spec::named("shifted").with("offset", self.0)
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::new("offset", self.0, Role::Real)]
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self(values[0])))
    }
}

#[test]
fn a_prior_and_a_channel_of_ones_own_are_learned() {
    let x = (&Signs(2.5) as &dyn Prior).draw(&mut rng(2), N);
    let prior = PriorFamily::from(Arc::new(Signs(1.0)) as Arc<dyn Prior>);
    let channel = ChannelFamily::from(Arc::new(Shifted(0.0)) as Arc<dyn Channel>);
    assert!(prior.clone().learning(&["offset"]).is_err());
    for lean in [0.0, 0.5] {
        let a = correlated(gaussian(N), lean);
        let y = (&Shifted(-0.7) as &dyn Channel).measure(&mut rng(3), a.dot(&x.real().unwrap()));
        let recovery = Recovery::with_matrix(&a).prior(prior.clone().learning(&["size"]).unwrap());
        let recovery = recovery.channel(channel.clone().learning(&["offset"]).unwrap());
        let found = recovery.solve(y.unwrap()).unwrap();
        assert_eq!(found.status, Status::Converged, "{:?}", found.doubt);
        // Five standard errors of a mean of N noisy values.
        let error = 5.0 * (NOISE / N as f64).sqrt();
        assert!(mse(&found, &x) < error * error);
        assert!((found.prior.unwrap().number("size").unwrap() - 2.5).abs() < error);
        assert!((found.channel.unwrap().number("offset").unwrap() + 0.7).abs() < error);
    }
}

/// The posterior mean when all the entries of a run are one standard Gaussian.
#[derive(Debug)]
struct Repeats(Granularity, usize);

impl Denoiser for Repeats {
    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        estimate: &mut [f64],
        derivative: &mut [f64],
    ) -> Result<()> {
        assert!(r.len().is_multiple_of(self.1), "a run was broken");
        for start in (0..r.len()).step_by(self.1) {
            let run = start..start + self.1;
            let variance = (1.0 + run.clone().map(|index| f.at(index)).sum::<f64>()).recip();
            estimate[run.clone()].fill(variance * r[run.clone()].iter().sum::<f64>());
            derivative[run].fill(variance);
        }
        Ok(())
    }

    fn granularity(&self) -> Granularity {
        self.0
    }
}

/// There are far too few measurements for entries on their own, and more entries than a tile holds.
#[test]
fn a_denoiser_sees_whole_groups_or_the_whole_signal() {
    let (m, n) = (400, 6000);
    let a = draw("gaussian", m * n, 1)
        .into_shape_with_order((m, n))
        .unwrap();
    let turned = a.t().as_standard_layout().into_owned();
    for (granularity, size) in [(Granularity::Group(60), 60), (Granularity::Whole, n)] {
        let levels = draw("gaussian", n / size, 2);
        let x = Array1::from_shape_fn(n, |j| levels[j / size]);
        for a in [a.view(), turned.t()] {
            let recovery = Recovery::with_matrix(a)
                .prior(PriorFamily::known(Arc::new(Repeats(granularity, size))));
            assert!(
                mse(&recovery.solve(a.dot(&x)).unwrap(), &x) < 1e-8,
                "{granularity:?}"
            );
        }
    }
    let broken = PriorFamily::known(Arc::new(Repeats(Granularity::Group(7), 7)));
    let refusal = Recovery::with_matrix(&a)
        .prior(broken)
        .solve(Array1::<f64>::ones(m));
    assert!(refusal.unwrap_err().to_string().contains("groups of 7"));
}
