//! Server CPU for each item of work, beside the peers: `make bench`.

mod bench;
mod chart;
#[allow(dead_code, unused_imports)]
#[path = "../tests/harness/mod.rs"]
mod harness;
mod pipeline;
mod wall;
mod rows {
    pub mod bits;
    pub mod bloom;
    pub mod distinct;
    pub mod geo;
    pub mod limiter;
    pub mod sketches;
    pub mod slot;
}

fn main() {
    let mut bench = bench::Bench::start(
        std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect(),
    );
    rows::bloom::run(&mut bench);
    rows::bits::run(&mut bench);
    rows::slot::run(&mut bench);
    rows::sketches::run(&mut bench);
    rows::limiter::run(&mut bench);
    rows::distinct::run(&mut bench);
    rows::geo::run(&mut bench);
    chart::draw(&bench.ratios);
}
