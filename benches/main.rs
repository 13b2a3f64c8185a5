//! Server CPU for each item of work, beside the peers: `make bench`.

mod bench;
#[allow(dead_code, unused_imports)]
#[path = "../tests/harness/mod.rs"]
mod harness;
mod pipeline;
mod rows {
    pub mod bloom;
    pub mod distinct;
    pub mod limiter;
    pub mod sketches;
}

fn main() {
    let mut bench = bench::Bench::start(
        std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect(),
    );
    rows::bloom::run(&mut bench);
    rows::sketches::run(&mut bench);
    rows::limiter::run(&mut bench);
    rows::distinct::run(&mut bench);
}
