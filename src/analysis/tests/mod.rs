//! Compares the analysis with brute force, on systems and programs that are drawn from numbered seeds.

mod aliases;
mod budgets;
mod calls;
mod dependences;
mod elements;
mod flattened;
mod machine;
mod privatisation;
mod programs;
mod solver;

/// One generator for each seed. `ACC2CU_SEEDS` asks for more of them than the `usual` number.
fn seeds(usual: u64) -> impl Iterator<Item = fastrand::Rng> {
    let count = std::env::var("ACC2CU_SEEDS").map_or(usual, |count| count.parse().expect("a number"));
    (0..count).map(fastrand::Rng::with_seed)
}

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
