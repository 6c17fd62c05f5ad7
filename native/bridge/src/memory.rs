//! The library's allocator, which counts what the JVM's own accounts cannot see.

#[cfg(feature = "system-allocator")]
use std::alloc::System as Inner;
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[cfg(not(feature = "system-allocator"))]
use mimalloc::MiMalloc as Inner;

/// Counting the many smaller allocations would make all threads contend for one cache line.
const SMALLEST_COUNTED: usize = 256;

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub fn held() -> usize {
    HELD.load(Relaxed)
}

pub fn peak() -> usize {
    PEAK.load(Relaxed)
}

fn grow(size: usize) {
    if size >= SMALLEST_COUNTED {
        let held = HELD.fetch_add(size, Relaxed) + size;
        if held > peak() {
            PEAK.fetch_max(held, Relaxed);
        }
    }
}

fn shrink(size: usize) {
    if size >= SMALLEST_COUNTED {
        HELD.fetch_sub(size, Relaxed);
    }
}

// SAFETY: every call goes to the inner allocator with its arguments unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grow(layout.size());
        unsafe { Inner.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        grow(layout.size());
        unsafe { Inner.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        shrink(layout.size());
        grow(size);
        unsafe { Inner.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        shrink(layout.size());
        unsafe { Inner.dealloc(pointer, layout) }
    }
}
