//! Turns the delta and split encodings into the plain one.
//!
//! The `parquet` crate's decoders allocate whatever count a page claims, which would abort the JVM on a damaged one.

use crate::Result;
use crate::error::corrupt;
use crate::parquet::MAX_PAGE_BYTES;
use crate::parquet::cursor::Cursor;
use crate::parquet::rle::bits_at;

fn too_large() -> crate::Error {
    corrupt("a page unpacks to more than 1 GiB")
}

fn delta_packed(input: &mut Cursor, count: usize) -> Result<Vec<i64>> {
    let (block, miniblocks, total) = (input.varint()? as usize, input.varint()? as usize, input.varint()?);
    let per_miniblock = block.checked_div(miniblocks).filter(|size| (1..1 << 24).contains(size));
    let per_miniblock = per_miniblock.ok_or_else(|| corrupt("a page has an invalid block size"))?;
    if total != count as u64 {
        return Err(corrupt("a page's values and levels differ in number"));
    }
    if count > MAX_PAGE_BYTES / 8 {
        return Err(too_large());
    }
    let mut last = input.zigzag()?;
    let mut values = vec![last];
    while values.len() < count {
        let least = input.zigzag()?;
        for width in input.take(miniblocks)?.iter().map(|width| usize::from(*width)) {
            let wanted = per_miniblock.min(count - values.len());
            if wanted == 0 {
                break;
            }
            if width > 64 || wanted * width > input.rest.len() * 8 {
                return Err(corrupt("a page's deltas are cut"));
            }
            let (packed, low) =
                (input.take((per_miniblock * width / 8).min(input.rest.len()))?, width.min(32));
            values.extend((0..wanted).map(|index| {
                let at = index * width;
                let delta = bits_at(packed, at, low) | bits_at(packed, at + low, width - low) << low;
                last = last.wrapping_add(least).wrapping_add(delta as i64);
                last
            }));
        }
    }
    Ok(values)
}

pub fn deltas(bytes: &[u8], count: usize, width: usize) -> Result<Vec<u8>> {
    let values = delta_packed(&mut Cursor::new(bytes), count)?;
    let mut plain = Vec::with_capacity(count * width);
    values.iter().for_each(|value| plain.extend_from_slice(&value.to_le_bytes()[..width]));
    Ok(plain)
}

/// With `shares_prefixes`, each value starts with some bytes of the one before.
pub fn strings(bytes: &[u8], count: usize, shares_prefixes: bool, width: Option<usize>) -> Result<Vec<u8>> {
    let mut input = Cursor::new(bytes);
    let prefixes = if shares_prefixes { delta_packed(&mut input, count)? } else { Vec::new() };
    let (mut plain, mut previous) = (Vec::new(), 0..0);
    for (index, length) in delta_packed(&mut input, count)?.into_iter().enumerate() {
        let prefix = prefixes.get(index).map_or(0, |prefix| *prefix as u32 as usize);
        let suffix = input.take(length as u32 as usize)?;
        let length = prefix + suffix.len();
        if prefix > previous.len() || width.is_some_and(|width| width != length) {
            return Err(corrupt("a page has a value of an impossible length"));
        }
        if plain.len() + length > MAX_PAGE_BYTES {
            return Err(too_large());
        }
        if width.is_none() {
            plain.extend((length as u32).to_le_bytes());
        }
        plain.extend_from_within(previous.start..previous.start + prefix);
        plain.extend_from_slice(suffix);
        previous = plain.len() - length..plain.len();
    }
    Ok(plain)
}

pub fn join_streams(bytes: &[u8], width: usize) -> Vec<u8> {
    let count = bytes.len() / width;
    (0..count).flat_map(|value| (0..width).map(move |stream| bytes[stream * count + value])).collect()
}
