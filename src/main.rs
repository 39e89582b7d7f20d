//! The `acc2cu` command. This file, `cli` and `driver` do all the input and output.

mod cli;
mod driver;

use std::process::ExitCode;

/// The passes recurse over syntax, whose depth the front ends limit.
const STACK_BYTES: usize = 512 << 20;

fn main() -> ExitCode {
    driver::interrupts::watch();
    std::panic::set_hook(Box::new(|panic| driver::tell(&format!("acc2cu: {panic}\n"))));
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(cli::run);
    match worker.map(|worker| worker.join()) {
        Ok(Ok(Ok(code))) => code,
        Ok(Ok(Err(failure))) => failure.report(),
        Ok(Err(_)) => driver::Failure::from("internal error; this is a bug in acc2cu, please report it").report(),
        Err(fault) => driver::Failure::from(format!("cannot start: {fault}")).report(),
    }
}
