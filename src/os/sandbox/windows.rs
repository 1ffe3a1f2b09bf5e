//! Windows has no sandbox yet: Git's bash does not start under the restricted tokens that one would be made of.

use std::io;

use super::prepared::{Method, Sandbox};
use super::rules::Rules;

pub(crate) const METHODS: &[Method] = &[];

pub(crate) fn network_only(rules: &Rules) -> io::Result<Sandbox> {
    match rules.network {
        true => Ok(Sandbox::default()),
        false => Err(io::Error::other("`shell.network` is false, and on Windows the network cannot be closed")),
    }
}
