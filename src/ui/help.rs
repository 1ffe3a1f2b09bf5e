//! The command line's help and usage errors in the user's language. Clap itself speaks only English.

use std::cmp::Reverse;
use std::error::Error as _;
use std::io::Write;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, Error};

use super::text::printable;
use crate::config::wants_chinese;
use crate::locale::{speak_chinese, translate};

/// What clap adds to the texts of `cli.rs`, and its complaints about numbers.
const FRAME: &[&str] = &[
    message!("Usage:"),
    message!("Commands:"),
    message!("Arguments:"),
    message!("Options:"),
    message!("Headless:"),
    message!("Possible values:"),
    message!("[possible values: "),
    message!("[default: "),
    message!("Print help"),
    message!("Print help (see more with '--help')"),
    message!("Print help (see a summary with '-h')"),
    message!("Print version"),
    message!("invalid digit found in string"),
    message!("invalid float literal"),
    message!("Print this message or the help of the given subcommand(s)"),
];

/// Prints the help, the version or the mistake for which clap stopped, and exits.
pub(super) fn exit(error: &Error, command: Command) -> ! {
    if !is_chinese_asked_of(command.clone()) {
        error.exit();
    }
    speak_chinese(true);
    // Clap wraps at spaces, which would cut the texts in two, and Chinese has none to wrap at.
    let unwrapped = command.clone().term_width(0).try_get_matches().err();
    let error = unwrapped.as_ref().unwrap_or(error);
    let text = mistake(error, &command).unwrap_or_else(|| translated(&error.render(), &command));
    let _ = match error.use_stderr() {
        true => anstream::stderr().write_all(text.as_bytes()),
        false => anstream::stdout().write_all(text.as_bytes()),
    };
    std::process::exit(error.exit_code())
}

/// Reads the arguments again, as far as they make sense, for the flags that can choose the language.
fn is_chinese_asked_of(command: Command) -> bool {
    let idle_help = Arg::new("help").short('h').long("help").action(ArgAction::Count).global(true);
    let lenient = command.ignore_errors(true).disable_help_flag(true).arg(idle_help);
    let matches = lenient.try_get_matches().unwrap_or_default();
    let levels = std::iter::successors(Some(&matches), |matches| Some(matches.subcommand()?.1));
    let set = levels.flat_map(|matches| matches.try_get_many("set").ok().flatten().into_iter().flatten().cloned());
    wants_chinese(&Vec::from_iter(set), matches.try_get_one("profile").ok().flatten().map(String::as_str))
}

/// Every text that `cli.rs` gives the help of this command and of those below it.
pub(super) fn texts(command: &Command) -> Vec<String> {
    let values = Vec::from_iter(command.get_arguments().flat_map(Arg::get_possible_values));
    let helps = command.get_arguments().map(Arg::get_help).chain(values.iter().map(|value| value.get_help()));
    let own = helps.chain([command.get_about(), command.get_long_about()]).flatten().map(ToString::to_string);
    own.chain(command.get_subcommands().flat_map(texts)).collect()
}

fn translated(page: &StyledStr, command: &Command) -> String {
    let mut texts = texts(command);
    texts.extend(FRAME.iter().map(ToString::to_string));
    // One text may be a part of another.
    texts.sort_by_key(|text| Reverse(text.len()));
    texts.iter().fold(page.ansi().to_string(), |page, english| page.replace(english, translate(english)))
}

/// The common mistakes, told anew from their parts, since Chinese puts those in another order.
fn mistake(error: &Error, command: &Command) -> Option<String> {
    let part = |kind| error.get(kind).map(|part| printable(&part.to_string())).filter(|part| !part.is_empty());
    let (argument, other) = (part(ContextKind::InvalidArg).unwrap_or_default(), part(ContextKind::PriorArg));
    let problem = match error.kind() {
        ErrorKind::UnknownArgument => tr!("unexpected argument '{argument}'", argument),
        ErrorKind::InvalidSubcommand => {
            tr!("unknown subcommand '{name}'", name = part(ContextKind::InvalidSubcommand)?)
        }
        ErrorKind::MissingRequiredArgument => tr!("these arguments are missing: {argument}", argument),
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => match part(ContextKind::InvalidValue) {
            Some(value) => tr!("invalid value '{value}' for '{argument}'", value, argument),
            None => tr!("'{argument}' needs a value", argument),
        },
        ErrorKind::ArgumentConflict if argument.is_empty() => return None,
        ErrorKind::ArgumentConflict if other.as_ref() == Some(&argument) => {
            tr!("'{argument}' can be given only once", argument)
        }
        ErrorKind::ArgumentConflict => tr!("'{argument}' cannot be used with '{other}'", argument, other = other?),
        _ => return None,
    };
    let similar = [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand, ContextKind::SuggestedValue];
    let details = [
        error.source().map(|cause| translate(&cause.to_string()).to_owned()),
        part(ContextKind::ValidValue).map(|values| format!("{}{values}", tr!("Possible values:"))),
        similar.into_iter().find_map(part).map(|similar| tr!("Did you mean '{similar}'?", similar)),
    ];
    let details: String = details.into_iter().flatten().map(|line| format!("\n  {line}")).collect();
    let usage = part(ContextKind::Usage).map(|usage| translated(&usage.into(), command) + "\n\n").unwrap_or_default();
    Some(format!(
        "{}{details}\n\n{usage}{}\n",
        tr!("error: {problem}", problem),
        tr!("For more information, try '--help'.")
    ))
}
