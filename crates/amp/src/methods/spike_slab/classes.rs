//! Several classes, of which each row's own has the largest z plus noise.

use glm_core::special::hazard;

use super::measurements::Measurements;
use super::sites::Scores;

/// The scores of each class. A row's own class is compared with each rival in turn.
pub(super) fn class_scores(classes: &[&Measurements]) -> Vec<Scores> {
    let (m, noise) = (
        classes[0].made.y.len(),
        classes[0].channel.noise().unwrap_or(1.0),
    );
    let (shifts, classes): (Vec<_>, Vec<_>) = classes
        .iter()
        .map(|class| (class.shift(), &class.made))
        .unzip();
    let mut scores = vec![(vec![0.0; m], vec![0.0; m]); classes.len()];
    for row in 0..m {
        let own = classes
            .iter()
            .position(|class| class.y[row] > 0.0)
            .unwrap_or(0);
        let (p, tau) = (classes[own].p[row] + shifts[own], classes[own].tau[row]);
        let (mut pull, mut precision) = (0.0, 0.0);
        for (rival, class) in classes.iter().enumerate().filter(|pair| pair.0 != own) {
            let variance = noise + tau + class.tau[row];
            let (h, derivative) = hazard((class.p[row] + shifts[rival] - p) / variance.sqrt());
            let (s, slope) = (h / variance.sqrt(), derivative / variance);
            (scores[rival].0[row], scores[rival].1[row]) = (-s, slope);
            pull += s / (1.0 - tau * slope);
            precision += slope / (1.0 - tau * slope);
        }
        let narrowing = 1.0 + tau * precision;
        (scores[own].0[row], scores[own].1[row]) = (pull / narrowing, precision / narrowing);
    }
    scores
}

/// The mean and variance of each class's lead over its strongest rival, in each row. Its y is the sign of that.
pub(super) fn margins(classes: &[&Measurements]) -> Vec<(Vec<f64>, Vec<f64>)> {
    let shifts = Vec::from_iter(classes.iter().map(|class| class.shift()));
    let mut margins = vec![(Vec::new(), Vec::new()); classes.len()];
    for row in 0..classes[0].made.y.len() {
        let z = |class: usize| classes[class].made.p[row] + shifts[class];
        let strongest = |but| {
            (0..classes.len())
                .filter(|&class| class != but)
                .max_by(|&a, &b| z(a).total_cmp(&z(b)))
        };
        let first = strongest(classes.len()).unwrap_or(0);
        let second = strongest(first).unwrap_or(0);
        for (class, (p, tau)) in margins.iter_mut().enumerate() {
            let (own, rival) = (
                &classes[class].made,
                if class == first { second } else { first },
            );
            p.push(own.p[row] - z(rival));
            tau.push(own.tau[row] + classes[rival].made.tau[row]);
        }
    }
    margins
}
