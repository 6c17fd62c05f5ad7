//! Loops over plain values. Each is compiled twice, and uses wide vector instructions if the processor has them.
//!
//! They spell their loops out, because a call that is not inlined would keep the narrow instructions.

use arrow_buffer::BooleanBuffer;
use multiversion::multiversion;

#[multiversion(targets("x86_64+avx2+bmi2"))]
pub fn map<T: Copy, U: Copy + Default>(values: &[T], change: impl Fn(T) -> U) -> Vec<U> {
    let mut results = vec![U::default(); values.len()];
    for (result, value) in results.iter_mut().zip(values) {
        *result = change(*value);
    }
    results
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
pub fn zip<T: Copy + Default>(left: &[T], right: &[T], combine: impl Fn(T, T) -> T) -> Vec<T> {
    let (mut results, right) = (vec![T::default(); left.len()], &right[..left.len()]);
    for at in 0..left.len() {
        results[at] = combine(left[at], right[at]);
    }
    results
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
pub fn fold<T: Copy, S>(values: &[T], mut state: S, add: impl Fn(S, T) -> S) -> S {
    for value in values {
        state = add(state, *value);
    }
    state
}

pub fn passing<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
    passing_pairs(values, values, |value, _| passes(value))
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
pub fn passing_pairs<T: Copy>(left: &[T], right: &[T], passes: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let mut words = vec![0u64; left.len().div_ceil(64)];
    let ((ours, our_rest), (theirs, their_rest)) =
        (left.as_chunks::<64>(), right[..left.len()].as_chunks::<64>());
    for ((word, ours), theirs) in words.iter_mut().zip(ours).zip(theirs) {
        let mut flags = [0u8; 64];
        for at in 0..64 {
            flags[at] = passes(ours[at], theirs[at]).into();
        }
        for (at, flags) in flags.as_chunks().0.iter().enumerate() {
            // The multiplication gathers the low bit of eight bytes into the top byte.
            *word |= u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * at);
        }
    }
    for (at, (a, b)) in our_rest.iter().zip(their_rest).enumerate() {
        words[ours.len()] |= u64::from(passes(*a, *b)) << at;
    }
    BooleanBuffer::new(words.into(), 0, left.len())
}
