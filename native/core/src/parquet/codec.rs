//! Page compression, by each codec's own library.
//!
//! The `parquet` crate's codecs unpack gzip and Brotli without a limit, and get Hadoop's LZ4 blocks wrong both ways.

use std::io::{Read, Write};

use parquet::basic::CompressionCodec;
use serde::Deserialize;

use crate::Result;
use crate::error::{corrupt, internal, unsupported};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Codec {
    Uncompressed,
    #[default]
    Snappy,
    Gzip,
    Brotli,
    HadoopLz4,
    Zstd,
    Lz4Raw,
}

impl TryFrom<String> for Codec {
    type Error = crate::Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}

/// Hadoop's reader unpacks into a buffer of 256 KiB.
const HADOOP_BLOCK_BYTES: usize = 128 << 10;

impl Codec {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "none" | "uncompressed" => Self::Uncompressed,
            "snappy" => Self::Snappy,
            "gzip" => Self::Gzip,
            "brotli" => Self::Brotli,
            "lz4" => Self::HadoopLz4,
            "zstd" => Self::Zstd,
            "lz4_raw" => Self::Lz4Raw,
            other => return Err(unsupported(format!("the compression codec {other}"))),
        })
    }

    pub(super) fn of(stored: CompressionCodec) -> Result<Self> {
        let all = [
            Self::Uncompressed,
            Self::Snappy,
            Self::Gzip,
            Self::Brotli,
            Self::HadoopLz4,
            Self::Zstd,
            Self::Lz4Raw,
        ];
        let found = all.into_iter().find(|codec| codec.stored() == stored);
        found.ok_or_else(|| {
            unsupported(format!("the compression codec {}", stored.to_string().to_lowercase()))
        })
    }

    pub(super) fn stored(self) -> CompressionCodec {
        match self {
            Self::Uncompressed => CompressionCodec::UNCOMPRESSED,
            Self::Snappy => CompressionCodec::SNAPPY,
            Self::Gzip => CompressionCodec::GZIP,
            Self::Brotli => CompressionCodec::BROTLI,
            Self::HadoopLz4 => CompressionCodec::LZ4,
            Self::Zstd => CompressionCodec::ZSTD,
            Self::Lz4Raw => CompressionCodec::LZ4_RAW,
        }
    }

    /// What Spark puts before `.parquet` in a file's name.
    pub fn file_infix(self) -> &'static str {
        match self {
            Self::Uncompressed => "",
            Self::Snappy => ".snappy",
            Self::Gzip => ".gz",
            Self::Brotli => ".br",
            Self::HadoopLz4 => ".lz4hadoop",
            Self::Zstd => ".zstd",
            Self::Lz4Raw => ".lz4raw",
        }
    }

    pub(super) fn compress(self, bytes: &[u8], zstd_level: i32) -> Result<Vec<u8>> {
        match self {
            Self::Uncompressed => Ok(bytes.to_vec()),
            Self::Snappy => snap::raw::Encoder::new().compress_vec(bytes).map_err(internal),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(internal)
            }
            Self::Brotli => {
                let mut packed = Vec::new();
                let settings = brotli::enc::BrotliEncoderParams { quality: 1, ..Default::default() };
                brotli::BrotliCompress(&mut &*bytes, &mut packed, &settings).map(|_| packed).map_err(internal)
            }
            Self::HadoopLz4 => Ok(bytes.chunks(HADOOP_BLOCK_BYTES).fold(Vec::new(), |mut out, block| {
                let packed = lz4_flex::block::compress(block);
                out.extend([block.len(), packed.len()].map(|size| (size as u32).to_be_bytes()).concat());
                out.extend(packed);
                out
            })),
            Self::Zstd => zstd::bulk::compress(bytes, zstd_level).map_err(internal),
            Self::Lz4Raw => Ok(lz4_flex::block::compress(bytes)),
        }
    }

    /// Fills all of `out`, or fails.
    pub(super) fn decompress(self, packed: &[u8], out: &mut [u8]) -> Result<()> {
        let filled = match self {
            _ if out.is_empty() => Some(0),
            Self::Uncompressed => (&mut &*packed).read(out).ok(),
            Self::Snappy => snap::raw::Decoder::new().decompress(packed, out).ok(),
            Self::Gzip => {
                let mut decoder = flate2::bufread::MultiGzDecoder::new(packed);
                decoder.read_exact(out).ok().map(|()| out.len())
            }
            Self::Brotli => {
                brotli::Decompressor::new(packed, 1 << 16).read_exact(out).ok().map(|()| out.len())
            }
            // Early Arrow writers used this number for a bare block.
            Self::HadoopLz4 => {
                hadoop_blocks(packed, out).or_else(|| lz4_flex::block::decompress_into(packed, out).ok())
            }
            Self::Zstd => zstd::bulk::decompress_to_buffer(packed, out).ok(),
            Self::Lz4Raw => lz4_flex::block::decompress_into(packed, out).ok(),
        };
        if filled != Some(out.len()) {
            return Err(corrupt(format!("a page is not valid {self:?} data")));
        }
        Ok(())
    }
}

/// Each block gives its unpacked size, then as many sized pieces as it takes to reach that.
fn hadoop_blocks(mut packed: &[u8], out: &mut [u8]) -> Option<usize> {
    fn size(packed: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(packed.split_off(..4)?.try_into().ok()?) as usize)
    }
    let mut filled = 0;
    while filled < out.len() {
        let end = filled + size(&mut packed)?;
        while filled < end {
            let length = size(&mut packed)?;
            filled +=
                lz4_flex::block::decompress_into(packed.split_off(..length)?, out.get_mut(filled..end)?)
                    .ok()?;
        }
    }
    Some(filled)
}
