//! `dsanchor compress`: the executor's own compression, as a filter for other agents.

use std::io::{self, BufReader};

use crate::compress::Source;
use crate::config::Config;
use crate::tools::Captures;
use crate::ui::failure::Failure;
use crate::ui::text::print;
use crate::workspace::Workspace;

pub(super) fn run(
    config: &Config,
    command: &str,
    exit_code: i32,
    _session: Option<&std::path::Path>,
) -> Result<u8, Failure> {
    let workspace = Workspace::new(config);
    let mut capture = Captures::new(workspace.clone(), None).start(Source::Command(command));
    io::copy(&mut BufReader::with_capacity(1 << 18, io::stdin()), &mut capture)?;
    print(workspace.secrets.redact(&capture.finish(exit_code).text))?;
    Ok(0)
}
