//! The gzip and zstd that Pulumi's self-managed backend may wrap a checkpoint in.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{MAX_BYTES, StateError};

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
        let mut plain = Vec::new();
        let limit = MAX_BYTES as u64 + 1;
        let unpacked = match self {
            Self::None => Ok(Cow::Borrowed(bytes)),
            Self::Gzip => {
                let mut decoder = flate2::read::MultiGzDecoder::new(bytes).take(limit);
                decoder.read_to_end(&mut plain).map(|_| plain.into())
            }
            Self::Zstd => unpack_zstd(bytes, limit, &mut plain).map(|()| plain.into()),
        };
        let cause = "the compressed data is cut short or damaged; restore it from a backup";
        let unpacked = unpacked.map_err(|_| StateError::Encoding { cause: cause.to_owned() })?;
        if unpacked.len() > MAX_BYTES { Err(StateError::OVERSIZED) } else { Ok(unpacked) }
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

fn unpack_zstd(mut frames: &[u8], limit: u64, plain: &mut Vec<u8>) -> io::Result<()> {
    while !frames.is_empty() {
        let mut frame = StreamingDecoder::new(&mut frames).map_err(io::Error::other)?;
        (&mut frame).take(limit - plain.len() as u64).read_to_end(plain)?;
        if plain.len() as u64 == limit {
            break;
        }
        let decoder = frame.into_frame_decoder();
        let stored = decoder.get_checksum_from_data();
        if stored.is_some() && stored != decoder.get_calculated_checksum() {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
    Ok(())
}
