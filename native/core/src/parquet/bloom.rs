//! Parquet's split-block bloom filter. A value sets one bit in each of the eight words of one block.

pub const BLOCK_BYTES: usize = 32;
const SALTS: [u32; 8] =
    [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];

/// `value` is in the plain encoding, without a length.
pub fn hash(value: &[u8]) -> u64 {
    xxhash_rust::xxh64::xxh64(value, 0)
}

/// Where a hash's block begins.
pub fn block_offset(hash: u64, blocks: u64) -> u64 {
    (((hash >> 32) * blocks) >> 32) * BLOCK_BYTES as u64
}

/// The byte of its block, and the mask in that byte, of each bit that a hash sets.
fn bits(hash: u64) -> impl Iterator<Item = (usize, u8)> {
    SALTS.into_iter().enumerate().map(move |(word, salt)| {
        let bit = (hash as u32).wrapping_mul(salt) >> 27;
        (4 * word + bit as usize / 8, 1 << (bit % 8))
    })
}

pub fn block_has(block: &[u8], hash: u64) -> bool {
    bits(hash).all(|(byte, mask)| block[byte] & mask != 0)
}

/// A filter that errs on about `false_share` of all other values if it has `distinct` ones.
pub fn build(hashes: &[u64], distinct: u64, false_share: f64, max_bytes: usize) -> Vec<u8> {
    let bytes = distinct as f64 / -(1.0 - false_share.powf(1.0 / 8.0)).ln();
    let most = 1 << max_bytes.clamp(BLOCK_BYTES, 128 << 20).ilog2();
    let mut filter = vec![0; (bytes as usize).clamp(BLOCK_BYTES, most).next_power_of_two()];
    let blocks = (filter.len() / BLOCK_BYTES) as u64;
    for &hash in hashes {
        let block = &mut filter[block_offset(hash, blocks) as usize..];
        bits(hash).for_each(|(byte, mask)| block[byte] |= mask);
    }
    filter
}
