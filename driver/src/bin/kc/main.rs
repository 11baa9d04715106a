//! The `kc` command.

mod args;
mod cc;
mod check;
mod console;
mod devices;
mod emit;
mod files;
mod interrupt;
mod run;
mod source;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use kc::diagnostics::{Diagnostic, Span};
use kc::{Error, codes};

use crate::args::{Cli, Command};

/// Address space, of which only what is used costs anything. Deep recursion is the program's right.
const STACK_BYTES: usize = 1 << 30;
const BUG: u8 = 101;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    // The words after `cc` follow gcc's rules, so clap must not see them.
    let cli = match words.get(1) {
        Some(command) if command == "cc" => {
            Cli { command: Some(Command::Cc { words: words[2..].into() }), ..Cli::parse_from(&words[..2]) }
        }
        _ => Cli::parse_from(words),
    };
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let stage = kc::current_stage().map_or(String::new(), |stage| format!(" in the stage `{stage}`"));
        console::complain(&format!(
            "error: a bug in kc{stage}; please report this text, the command and the source\n"
        ));
        default_hook(panic);
    }));
    let work = || {
        dispatch(&cli).unwrap_or_else(|error| {
            console::complain(&error.render(cli.error_format.format()));
            1
        })
    };
    // Where address space is rationed, the main thread's own stack must do.
    ExitCode::from(std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or(BUG),
            Err(_) => work(),
        }
    }))
}

/// Gives the exit status.
fn dispatch(cli: &Cli) -> Result<u8, Error> {
    match (&cli.command, &cli.explain, &cli.file) {
        (Some(Command::Run(run)), ..) => return run::run(run, cli.error_format),
        (Some(Command::Cc { words }), ..) => return Ok(cc::main(words)),
        (Some(Command::Check { file, source, format }), ..) => {
            check::check(file, source, *format, cli.error_format)
        }
        (Some(Command::Devices { format }), ..) => devices::list(*format),
        (Some(Command::Completions { shell }), ..) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "kc", &mut script);
            console::print(script)
        }
        (None, Some(code), _) => explain(code),
        (None, None, Some(file)) => emit::emit(file, cli),
        (None, None, None) => wrong_usage("a source file is needed"),
    }?;
    Ok(0)
}

fn explain(id: &str) -> Result<(), Error> {
    let wanted = format!("E{:0>4}", id.trim_start_matches(['E', 'e']));
    let code = codes::every().into_iter().find(|code| code.id == wanted);
    let code = code.ok_or_else(|| {
        Diagnostic::error(codes::UNKNOWN_CODE, Span::NONE, format!("there is no error code `{id}`"))
    })?;
    console::print(format!("{}: {}\n\n{}\n", code.id, code.title, code.explanation.trim()))
}

/// Exits with status 2, as for any other mistake on the command line.
fn wrong_usage(message: impl std::fmt::Display) -> ! {
    Cli::command().error(clap::error::ErrorKind::InvalidValue, message).exit()
}
