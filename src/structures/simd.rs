//! The vector and cache instructions that this CPU offers.

use super::batch;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The level to dispatch to.
#[inline]
pub fn level() -> Level {
    #[cfg(test)]
    if let Some(forced) = FORCED.get() {
        return forced;
    }
    Level::new()
}

pub fn name() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse4_2(_) => "sse4.2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse2(_) => "sse2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "scalar",
    }
}

pub fn count_ones(bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let in_words: u64 = dispatch!(level(), _simd => words.iter().map(|&word| u64::from(u64::from_ne_bytes(word).count_ones())).sum());
    in_words + tail.iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>()
}

/// Where `byte` stands in `text`. It scans 64 bytes at a time, where `memchr` would start afresh
/// after each of many close matches.
#[inline]
pub fn positions(byte: u8, text: &[u8]) -> impl Iterator<Item = usize> {
    let (level, mut scanned, mut matches) = (level(), 0, 0u64);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while matches == 0 {
                let rest = text.get(scanned..)?;
                matches = match rest.first_chunk() {
                    Some(block) => {
                        dispatch!(level, simd => u8x64::load_array_ref(simd, block).simd_eq(byte).to_bitmask())
                    }
                    None => batch::select(batch::first(rest.len()), |index| rest[index] == byte),
                };
                scanned += 64;
            }
            let position = scanned - 64 + matches.trailing_zeros() as usize;
            matches &= matches - 1;
            Some(position)
        },
    )
}

/// Makes sure that the byte's page is writable. Reading an untouched page first, as any ordinary
/// update does, costs a second page fault.
#[inline(always)]
#[allow(unsafe_code)]
pub fn claim_page(byte: &mut u8) {
    // SAFETY: the reference is exclusive, and an atomic byte is laid out as a byte.
    _ = unsafe { AtomicU8::from_ptr(byte) }.compare_exchange(0, 0, Relaxed, Relaxed);
}

/// Starts loading the cache line of `array[index]`. The SIMD crate has no safe way to ask.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(array: &[T], index: usize) {
    let address = array.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint, which never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(test)]
thread_local!(static FORCED: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) });

/// Checks that every vector level of this CPU computes what the scalar code does.
#[cfg(test)]
pub fn assert_levels_agree<T: PartialEq>(compute: impl Fn() -> T) {
    let best = Level::new();
    let mut levels = vec![best, Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        best.as_avx2().map(Level::Avx2).into_iter().chain(best.as_sse4_2().map(Level::Sse4_2)),
    );
    FORCED.set(Some(Level::fallback()));
    let scalar = compute();
    for level in levels {
        FORCED.set(Some(level));
        assert!(compute() == scalar, "{} differs from scalar code", name());
    }
    FORCED.set(None);
}
