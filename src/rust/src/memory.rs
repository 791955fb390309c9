//! Huge pages for long vectors, on Linux.
//!
//! The C library recycles small blocks, but takes each large one fresh from the kernel, at a fault
//! for every 4 KB. So a large call costs more for each row than a small one. A huge page is one
//! fault for 2 MB, but the kernel is often set to give them only to memory that asks.

use std::alloc::{GlobalAlloc, Layout, System};

/// Asks for huge pages behind a block that is about to be written.
#[cfg(target_os = "linux")]
pub fn ask_for_huge_pages(block: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= HUGE_PAGE {
        // All of the block's pages ask: a mapping that is split could not grow in place.
        // SAFETY: the advice changes no content, and a refusal leaves ordinary pages.
        unsafe {
            let lead = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(lead).cast(), lead + bytes, libc::MADV_HUGEPAGE);
        }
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
