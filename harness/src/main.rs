//! The `stellarsight-sim` program.

fn main() -> std::process::ExitCode {
    stellarsight_sim::cli::main()
}
