//! Huge pages for long vectors, on Linux.
//!
//! The C library recycles small blocks, but takes each large one fresh from the kernel, at a fault
//! for every 4 KB. On a million rows that is up to a quarter of a call. A huge page is one fault
//! for 2 MB, and most distributions give them only to memory that asks.

use std::alloc::{GlobalAlloc, Layout, System};

/// Asks for huge pages behind a block that is about to be written.
#[cfg(target_os = "linux")]
pub fn ask_for_huge_pages(block: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let lead = block.addr().wrapping_neg() % HUGE_PAGE;
    let whole = bytes.saturating_sub(lead) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the advice changes no content, and a refusal leaves ordinary pages.
        unsafe { libc::madvise(block.wrapping_add(lead).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn ask_for_huge_pages(_: *mut u8, _: usize) {}

/// The system's allocator, with that request.
struct Advised;

#[global_allocator]
static ALLOCATOR: Advised = Advised;

#[inline(never)]
fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
    if !block.is_null() {
        ask_for_huge_pages(block, bytes);
    }
    block
}

// SAFETY: every call goes to `System` unchanged, and its block comes back unchanged.
unsafe impl GlobalAlloc for Advised {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        advised(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
