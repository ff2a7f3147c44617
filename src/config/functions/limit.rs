//! The limit on the size of one function's result.

use crate::config::eval::{EvalError, Evaluated};
use crate::config::files::MAX_BYTES;

/// Refuses a result that would be too large, before it is made.
pub(super) fn fits(count: usize, each: usize) -> Evaluated<()> {
    if count.saturating_mul(each) > 4 * MAX_BYTES { Err(EvalError::too_large()) } else { Ok(()) }
}
