//! Asks R whether the user has pressed Ctrl-C, or a limit of `setTimeLimit()` has passed.

use extendr_api::SEXP;
use extendr_api::prelude::*;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

// extendr-ffi declares none of these. Its SEXP is an opaque pointer, which the lint cannot see.
#[allow(improper_ctypes)]
unsafe extern "C" {
    static R_NilValue: SEXP;
    fn R_CheckUserInterrupt();
    fn R_ToplevelExec(function: extern "C" fn(*mut c_void), data: *mut c_void) -> c_int;
    fn R_tryCatchError(
        body: extern "C" fn(*mut c_void) -> SEXP,
        body_data: *mut c_void,
        handler: extern "C" fn(SEXP, *mut c_void) -> SEXP,
        handler_data: *mut c_void,
    ) -> SEXP;
}

thread_local! {
    static ERROR: Cell<Option<Robj>> = const { Cell::new(None) };
}

/// Call on R's own thread only. The poll swallows the condition, so `engine()` signals it again.
pub fn pending() -> bool {
    extern "C" fn poll(_: *mut c_void) -> SEXP {
        // SAFETY: the callers below catch the long jump, and this frame has nothing to drop.
        unsafe {
            R_CheckUserInterrupt();
            R_NilValue
        }
    }
    extern "C" fn keep(error: SEXP, _: *mut c_void) -> SEXP {
        // SAFETY: R hands over a live condition.
        ERROR.set(Some(unsafe { Robj::from_sexp(error) }));
        error
    }
    extern "C" fn poll_and_keep(passed: *mut c_void) {
        // SAFETY: as in `poll`; `passed` points at the flag below.
        unsafe {
            let caught = R_tryCatchError(poll, null_mut(), keep, null_mut());
            *passed.cast::<bool>() = caught == R_NilValue;
        }
    }
    let mut passed = false;
    // SAFETY: `Workers` polls only on the thread that R called.
    unsafe { R_ToplevelExec(poll_and_keep, (&raw mut passed).cast()) };
    !passed
}

/// The error that the last poll swallowed; none after Ctrl-C.
pub fn take_error() -> Option<Robj> {
    ERROR.take()
}
