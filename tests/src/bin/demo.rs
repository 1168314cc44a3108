//! The `mapbound` command.

fn main() -> std::process::ExitCode {
    mapbound_cli::main()
}
