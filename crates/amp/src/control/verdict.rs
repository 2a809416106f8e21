use crate::Status;

/// The log-likelihood that held-out predictions must gain over knowing nothing.
pub(crate) const RELATED: f64 = 6.0;
/// A gain that chance does not reach, however often it is looked for.
pub(crate) const PLAINLY_RELATED: f64 = 4.0 * RELATED;

/// A fault that lies in y, or in the model's units, where no other method could help.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    Unrelated,
    /// The signal is this many times larger than the prior says.
    Scale(f64),
}

/// What the diagnosis says of a run.
#[derive(Clone)]
pub(crate) struct Verdict {
    pub status: Status,
    /// What to say of any status but `Converged`, unless there is a fault `in_y`.
    pub cause: Option<String>,
    pub in_y: Option<Fault>,
    /// The log-likelihood that held-out predictions gain over knowing nothing; infinite where there
    /// was no need to measure it.
    pub evidence: f64,
}

impl Verdict {
    pub const VOUCHED: Self = Self {
        status: Status::Converged,
        cause: None,
        in_y: None,
        evidence: f64::INFINITY,
    };

    /// Whether a run has come to rest, and found a fault in y.
    pub fn blames_y(&self) -> bool {
        self.status == Status::ModelMismatch && self.in_y.is_some()
    }

    /// The verdict once a later attempt has reached this `evidence`, which may clear y of being
    /// unrelated.
    pub fn in_light_of(self, evidence: f64) -> Self {
        let in_y = self
            .in_y
            .filter(|&fault| fault != Fault::Unrelated || evidence < PLAINLY_RELATED);
        Self {
            in_y,
            evidence,
            ..self
        }
    }

    /// The likely cause, in words.
    pub fn doubt(self) -> Option<String> {
        match self.in_y {
            None => self.cause,
            Some(Fault::Unrelated) => Some("y shows no relation to the matrix; it may be out of order, belong to another matrix, be mostly noise, or hold too few measurements".into()),
            Some(Fault::Scale(factor)) => Some(format!(
                "y suggests a signal of about {factor:.2e} times the prior's scale; check the units, or leave out `var` to learn it"
            )),
        }
    }
}
