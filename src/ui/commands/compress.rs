//! `dsanchor compress`: the executor's own compression, as a filter for other agents.

use std::io::{self, BufReader};
use std::sync::Arc;

use crate::compress::Source;
use crate::config::Config;
use crate::session::Outputs;
use crate::tools::{Capture, Secrets};
use crate::ui::failure::Failure;
use crate::ui::text::print;

pub(super) fn run(config: &Config, command: &str, exit_code: i32) -> Result<u8, Failure> {
    let (secrets, outputs) = (Arc::new(Secrets::gather(config)), Outputs::new(&config.paths, None));
    let mut capture = Capture::new(&config.settings.compress, Source::Command(command), &secrets, &outputs);
    io::copy(&mut BufReader::with_capacity(1 << 18, io::stdin()), &mut capture)?;
    print(secrets.redact(&capture.finish(exit_code).text))?;
    Ok(0)
}
