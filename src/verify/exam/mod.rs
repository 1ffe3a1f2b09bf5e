//! The pure part of `verify --run`: a request goes in and is checked, and the scripted reply comes out.

mod examiner;
mod expected;
mod given;
mod marks;
mod script;
mod vectors;

pub(crate) use examiner::Exam;
pub(crate) use script::{Session, Turn};
