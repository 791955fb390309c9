//! Asks R whether the user has pressed Ctrl-C.

use std::ffi::{c_int, c_void};

// extendr-ffi declares neither.
unsafe extern "C" {
    fn R_CheckUserInterrupt();
    fn R_ToplevelExec(function: extern "C" fn(*mut c_void), data: *mut c_void) -> c_int;
}

/// Call on R's own thread only. The poll swallows the interrupt, so `engine()` signals it again.
pub fn pending() -> bool {
    extern "C" fn poll(_: *mut c_void) {
        // SAFETY: R_ToplevelExec catches the long jump, and this frame has nothing to drop.
        unsafe { R_CheckUserInterrupt() }
    }
    // SAFETY: `Workers` polls only on the thread that R called.
    unsafe { R_ToplevelExec(poll, std::ptr::null_mut()) == 0 }
}
