//! One random stream per task, so that results do not depend on the thread count.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

pub type Stream = Xoshiro256PlusPlus;

/// The stream of task number `task` under a seed drawn from R.
pub fn stream(seed: u64, task: usize) -> Stream {
    // Both are scrambled first, so that neighbouring seeds share no streams.
    let scramble = |word| Stream::seed_from_u64(word).next_u64();
    Stream::seed_from_u64(scramble(seed) ^ scramble(task as u64).rotate_left(17))
}
