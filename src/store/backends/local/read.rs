//! Reading files and streams, within the size limit and with few copies.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::error::Result;
use crate::state::{MAX_BYTES, StateError};
use crate::store::errors;
use crate::system::{WORTH_A_THREAD, in_parallel};

/// The first `length` bytes of a file, or all of a shorter one.
pub(crate) fn read_head(path: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length.min(8192));
    File::open(path)?.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Reads a stream to its end, unless it is past the size limit.
pub(crate) fn read_limited(stream: impl Read) -> Result<Vec<u8>> {
    read_rest(stream, Vec::new())
}

fn read_rest(stream: impl Read, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let room = (MAX_BYTES + 1 - bytes.len()) as u64;
    stream.take(room).read_to_end(&mut bytes).map_err(errors::io("read it"))?;
    if bytes.len() > MAX_BYTES { Err(StateError::OVERSIZED.into()) } else { Ok(bytes) }
}

/// `file` must be at its start.
pub(super) fn read_file(file: &File) -> Result<Vec<u8>> {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let length = usize::try_from(length).ok().filter(|length| *length <= MAX_BYTES);
    let length = length.ok_or(StateError::OVERSIZED)?;
    let mut bytes = Vec::new();
    // Unlike the allocation below, this can fail without ending the process.
    bytes.try_reserve_exact(length).map_err(|error| errors::io("read it")(error.into()))?;
    if length >= WORTH_A_THREAD {
        drop(bytes);
        bytes = vec![0; length];
        let (first, second) = bytes.split_at_mut(length / 2);
        let offset = first.len() as u64;
        let halves =
            in_parallel(|| file.read_exact_at(first, 0), || file.read_exact_at(second, offset));
        if matches!(halves, (Ok(()), Ok(()))) && ends_at(file, length) {
            return Ok(bytes);
        }
        bytes.clear();
    }
    read_rest(file, bytes)
}

/// Whether the file is these bytes, found out without a second copy of them.
pub(super) fn holds(file: &File, bytes: &[u8]) -> bool {
    const PIECE: usize = 256 << 10;
    let mut buffer = vec![0; bytes.len().min(PIECE)];
    let is_same = |(index, piece): (usize, &[u8])| {
        let buffer = &mut buffer[..piece.len()];
        file.read_exact_at(buffer, (index * PIECE) as u64).is_ok() && buffer == piece
    };
    bytes.chunks(PIECE).enumerate().all(is_same) && ends_at(file, bytes.len())
}

fn ends_at(file: &File, length: usize) -> bool {
    file.read_at(&mut [0], length as u64).is_ok_and(|more| more == 0)
}
