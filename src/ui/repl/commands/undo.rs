pub use super::session::{undo, undo as redo, undo as rewind};
