//! What the benchmarks share: a local network, ways to reach a program, and ways to measure it.

pub mod catalogue;
pub mod doors;
pub mod journal;
pub mod measure;
pub mod programs;
pub mod stage;

/// False under `cargo test`, which runs each benchmark once to see that it works.
pub fn is_measuring() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}
