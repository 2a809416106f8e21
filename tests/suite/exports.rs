//! An exported design is the design itself, and is solved as one.

use scgamp::glm_core::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use scgamp::ndarray::Array1;
use scgamp::ndarray_linalg::assert_close_l2;
use scgamp::{
    BasisKind, Ensemble, MethodKind, Recovery, Status, design_file, parse_channel, parse_prior,
};

#[test]
fn an_exported_design_is_solved_as_coupled() {
    let x = parse_prior("two-point:p=0.7").unwrap();
    let x = x.draw(&mut Xoshiro256PlusPlus::seed_from_u64(2), 2400);
    let coupling = "band:omega=4,lambda=12".parse().unwrap();
    let design = scgamp::design(&coupling, Ensemble::Gaussian, 2400, 0.8, 0).unwrap();
    let exported = scgamp::export(&design).unwrap();
    let a = exported.real().unwrap();
    for sign in [1.0, -1.0] {
        let (x, prior) = (
            sign * &x.real().unwrap(),
            format!("two-point:p={}", 0.5 + 0.2 * sign),
        );
        let recovery = Recovery::with_matrix(a).prior(prior.parse().unwrap());
        let recovery = recovery.channel("phase-retrieval".parse().unwrap());
        let found = recovery.solve(a.dot(&x).pow2()).unwrap();
        assert_eq!(
            (found.status, found.method),
            (Status::Converged, MethodKind::CoupledGamp)
        );
        assert_close_l2!(&found.estimate.real().unwrap(), &x, 1e-4);
    }
}

#[test]
fn a_design_with_a_basis_measures_exports_and_solves_the_signal_itself() {
    let level = |index: usize| f64::from(index / 50 > 17) + 0.5 * f64::from(index % 50 > 30);
    let picture = Array1::from_shape_fn(2000, level);
    for (coupling, method) in [
        ("iid", MethodKind::Gamp),
        ("band:omega=2,lambda=4", MethodKind::CoupledGamp),
    ] {
        let design = scgamp::design(&coupling.parse().unwrap(), Ensemble::Gaussian, 2000, 0.6, 0);
        let design = scgamp::in_basis(design.unwrap(), BasisKind::Wavelet, Some([40, 50])).unwrap();
        let text = design_file::to_json(&design);
        assert_eq!(design_file::from_json(&text).unwrap(), design);
        assert!(design_file::from_json(&text.replace("[40,50]", "[50,40]")).is_err());
        let y = scgamp::measure(&design, &*parse_channel("linear").unwrap(), &picture, 0).unwrap();
        let exported = scgamp::export(&design).unwrap();
        assert_close_l2!(
            &exported.real().unwrap().dot(&picture),
            &y.real().unwrap(),
            1e-12
        );
        let found = Recovery::with_design(&design).solve(y).unwrap();
        assert_eq!((found.status, found.method), (Status::Converged, method));
        assert_close_l2!(&found.estimate.real().unwrap(), &picture, 1e-4);
    }
}
