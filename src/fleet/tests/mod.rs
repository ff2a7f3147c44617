//! Apply and rollback, called directly, on the in-memory backend and on local files.
//!
//! `tests/stores/` runs the same cases through the program, on emulators of the real stores.

mod faults;
mod rig;
mod suite;
