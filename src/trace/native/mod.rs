//! The native format: JSON Lines, one event a line. `docs/trace-format.md` describes it.

mod read;
mod write;

pub use read::{read, read_event, recognise, respelled, verdict};
pub use write::{header, line, lines};

pub const VERSION: u64 = 1;
