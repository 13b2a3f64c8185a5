//! A large array comes from the kernel untouched, and takes memory only for the pages that are
//! written. Reading such a page first, as any ordinary update does, costs a second page fault.

use super::simd::claim_page;

pub const PAGE_BYTES: usize = 4096;

/// Whether, with so few items in it, the next is likely to land on an untouched page.
#[inline]
pub fn are_untouched(array_bytes: usize, items: u64) -> bool {
    array_bytes >= 1 << 20 && items < (4 * array_bytes / PAGE_BYTES) as u64
}

pub fn is_blank(page: &[u8]) -> bool {
    page == &[0; PAGE_BYTES][..page.len()]
}

/// Copies into an array of zeros, and leaves untouched the pages that stay so.
pub fn fill(zeros: &mut [u8], source: &[u8]) {
    for (target, source) in zeros.chunks_mut(PAGE_BYTES).zip(source.chunks(PAGE_BYTES)) {
        if !is_blank(source) {
            target.copy_from_slice(source);
        }
    }
}

/// As [`fill`], into any array. `observe` is shown each page that is replaced, and its successor.
pub fn copy(target: &mut [u8], source: &[u8], mut observe: impl FnMut(&[u8], &[u8])) {
    for (target, source) in target.chunks_mut(PAGE_BYTES).zip(source.chunks(PAGE_BYTES)) {
        if !is_blank(source) || !is_blank(target) {
            // Unless the array starts on a page, these bytes lie on two.
            [0, target.len() - 1].into_iter().for_each(|end| claim_page(&mut target[end]));
            observe(target, source);
            target.copy_from_slice(source);
        }
    }
}
