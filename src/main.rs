//! The `upstate` program.

fn main() -> std::process::ExitCode {
    upstate::run_cli()
}
