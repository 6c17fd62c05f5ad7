//! Works on each distinct string of a batch once. Rows that were decoded from a dictionary share its entries' views.

use arrow_array::{Array, BinaryViewArray};
use arrow_buffer::BooleanBuffer;

use crate::kernels;

const PLACE_BITS: u32 = 9;
/// Beyond this many distinct views, and a quarter of the rows so far, looking for repeats does not pay.
const FEW: usize = 64;

/// Where a view goes in a table with this many bits.
#[inline]
pub fn place_of(view: u128, bits: u32) -> usize {
    let mixed = (view as u64 ^ ((view >> 64) as u64).rotate_left(7)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed >> (64 - bits)) as usize
}

/// The result for each row. `of_row` is asked in ascending order, but not always about a string that it has seen.
pub fn map<T: Copy + Default>(strings: &BinaryViewArray, mut of_row: impl FnMut(usize) -> T) -> Vec<T> {
    let (mut results, mut rest) = (vec![T::default(); strings.len()], 0..strings.len());
    if strings.len() > FEW {
        let (mut places, mut misses) = ([(u128::MAX, T::default()); 1 << PLACE_BITS], 0);
        let views = &strings.views()[..results.len()];
        for row in rest.by_ref() {
            let place = &mut places[place_of(views[row], PLACE_BITS)];
            if place.0 != views[row] {
                *place = (views[row], of_row(row));
                misses += 1;
            }
            results[row] = place.1;
            if misses > FEW + row / 4 {
                break;
            }
        }
    }
    rest.for_each(|row| results[row] = of_row(row));
    results
}

/// As [`map`].
pub fn passing(strings: &BinaryViewArray, passes: impl FnMut(usize) -> bool) -> BooleanBuffer {
    kernels::passing(&map(strings, passes), |passed| passed)
}

#[cfg(test)]
mod tests {
    use arrow_array::UInt32Array;
    use arrow_array::cast::AsArray;

    use super::*;

    #[test]
    fn every_row_gets_the_result_of_its_string_and_few_are_asked_about() {
        for (distinct, most_asked) in [(1, 1), (5, 5), (300, 3000), (3000, 3000)] {
            let entries =
                BinaryViewArray::from_iter_values((0..distinct).map(|at| format!("{at:0$}", at % 30)));
            let picks = UInt32Array::from_iter_values((0..3000).map(|row| (row * 7 % distinct) as u32));
            let rows = arrow_select::take::take(&entries, &picks, None).unwrap();
            let (strings, mut asked) = (rows.as_binary_view(), 0);
            let found = map(strings, |row| {
                asked += 1;
                strings.value(row)
            });
            assert!(strings.bytes_iter().eq(found) && asked <= most_asked, "{distinct}: {asked}");
        }
    }
}
