use glm_core::rand::SeedableRng;
use glm_core::rand::rngs::Xoshiro256PlusPlus;
use sensing::derive_seed;

/// What is drawn from a user's seed. Each gets its own stream, so one seed can serve them all.
#[derive(Clone, Copy)]
pub(crate) enum Draw {
    Matrix = 101,
    Signal,
    Noise,
    Start,
    Search,
    Confirmation,
}

impl Draw {
    pub fn seed(self, seed: u64) -> u64 {
        derive_seed(seed, self as u64)
    }

    pub fn rng(self, seed: u64) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.seed(seed))
    }
}
