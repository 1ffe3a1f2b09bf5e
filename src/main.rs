//! The `dsanchor` program.

fn main() -> std::process::ExitCode {
    dsanchor::ui::main()
}
