//! The gzip and zstd that Pulumi's self-managed backend may wrap a checkpoint in.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::error::{MAX_BYTES, StateError};

const MAX_UNPACKED: u64 = 512 << 20;
/// Up to this size a checkpoint is decompressed only once.
const USUAL: u64 = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// Goes by the bytes and not the name, as Pulumi does.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        match bytes {
            [0x1F, 0x8B, ..] => Self::Gzip,
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Self::Zstd,
            _ => Self::None,
        }
    }

    pub(crate) fn unpack(self, bytes: &[u8]) -> Result<Cow<'_, [u8]>, StateError> {
        if self == Self::None {
            return if bytes.len() > MAX_BYTES {
                Err(StateError::OVERSIZED)
            } else {
                Ok(bytes.into())
            };
        }
        let cause = "the compressed data is cut short or damaged; restore it from a backup";
        let damaged = |_| StateError::Encoding { cause: cause.to_owned() };
        let mut plain = Vec::new();
        if self.decode(bytes, USUAL + 1, &mut plain).map_err(damaged)? > USUAL {
            // It is measured before more of it is kept, so that a bomb takes no memory.
            let length = self.decode(bytes, MAX_UNPACKED + 1, &mut io::sink()).map_err(damaged)?;
            if length > MAX_UNPACKED {
                return Err(StateError::TooLarge {
                    limit: "larger than 512 MiB when decompressed",
                });
            }
            plain = Vec::with_capacity(length as usize);
            self.decode(bytes, length + 1, &mut plain).map_err(damaged)?;
        }
        Ok(plain.into())
    }

    /// Writes at most `limit` bytes, and gives their number.
    fn decode(self, bytes: &[u8], limit: u64, plain: &mut impl Write) -> io::Result<u64> {
        match self {
            Self::Zstd => decode_zstd(bytes, limit, plain),
            _ => io::copy(&mut flate2::read::MultiGzDecoder::new(bytes).take(limit), plain),
        }
    }

    pub(crate) fn pack(self, plain: Vec<u8>) -> Result<Vec<u8>, StateError> {
        let packed = match self {
            Self::None => return Ok(plain),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(&plain).and_then(|()| encoder.finish()).unwrap_or_default()
            }
            Self::Zstd => compress_to_vec(plain.as_slice(), CompressionLevel::Fastest),
        };
        // These bytes will replace the only copy, so they must be seen to open again.
        if self.unpack(&packed).is_ok_and(|unpacked| *unpacked == plain) {
            return Ok(packed);
        }
        let cause = "the result could not be compressed; upgrade a `pulumi stack export` instead";
        Err(StateError::Encoding { cause: cause.to_owned() })
    }
}

fn decode_zstd(mut frames: &[u8], limit: u64, plain: &mut impl Write) -> io::Result<u64> {
    let mut length = 0;
    while !frames.is_empty() {
        let mut frame = StreamingDecoder::new(&mut frames).map_err(io::Error::other)?;
        length += io::copy(&mut (&mut frame).take(limit - length), plain)?;
        if length == limit {
            break;
        }
        let decoder = frame.into_frame_decoder();
        let stored = decoder.get_checksum_from_data();
        if stored.is_some() && stored != decoder.get_calculated_checksum() {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
    Ok(length)
}
