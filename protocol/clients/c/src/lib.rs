//! The functions of `include/lindaapi.h`, which documents them.
//!
//! This file checks what C passes in, and holds the process's one connection. The lock on it is never held while a
//! callback runs, so a callback may call any function.

#![expect(unsafe_code, reason = "C passes raw pointers, and finds functions by their unmangled names")]

mod block;
mod session;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use mapbound_client::linda::Verb;
use session::{Callback, Function, Session};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

static SESSION: Mutex<Option<Session>> = Mutex::new(None);
static RUNNING_CALLBACKS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
}

fn session() -> MutexGuard<'static, Option<Session>> {
    SESSION.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_session<T>(work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    work(session().as_mut().ok_or("there is no connection; call start_linda() first")?)
}

fn record_error(error: impl ToString) {
    // A function registered with `atexit` runs after the thread's variables are gone.
    _ = LAST_ERROR.try_with(|last| last.replace(CString::new(error.to_string().replace('\0', " ")).ok()));
}

/// Turns a failure into -1, and keeps its reason for `psx_error`.
fn status(call: impl FnOnce() -> Result<c_int>) -> c_int {
    call().map_err(record_error).unwrap_or(-1)
}

fn checked_id(id: c_int) -> Result<u16> {
    Ok(id.try_into().map_err(|_| format!("id {id} is not from 0 to 65535"))?)
}

fn ask(verb: Verb, id: c_int) -> c_int {
    status(|| with_session(|session| session.ask(verb, checked_id(id)?, None)))
}

fn ask_with_callback(verb: Verb, id: c_int, function: Option<Function>, object: *mut c_void) -> c_int {
    status(|| {
        let callback = Callback::new(function.ok_or("the callback is NULL")?, object);
        with_session(|session| session.ask(verb, checked_id(id)?, Some(callback)))
    })
}

/// Runs the callbacks that are due now, unless a call further up the stack or on another thread is doing so.
fn run_callbacks() {
    if RUNNING_CALLBACKS.swap(true, Ordering::Acquire) {
        return;
    }
    let due = session().as_ref().map_or(0, Session::due_len);
    (0..due).map_while(|_| run_callback(|_| true)).for_each(drop);
    // What the callbacks queued should not wait a whole frame.
    session().as_mut().map(Session::flush);
    // Nobody syncs again after a close, so no callback may be left behind.
    while run_callback(Session::is_closed).is_some() {}
    RUNNING_CALLBACKS.store(false, Ordering::Release);
}

fn run_callback(condition: fn(&Session) -> bool) -> Option<()> {
    let (callback, block) = session().as_ref().filter(|session| condition(session))?.poll_due()?;
    callback.run(block);
    Some(())
}

/// # Safety
///
/// `hostname` is NULL or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn start_linda(hostname: *const c_char) -> c_int {
    status(|| {
        if hostname.is_null() {
            return Err("the host name is NULL".into());
        }
        // SAFETY: the caller's promise.
        let connected = Session::connect(&unsafe { CStr::from_ptr(hostname) }.to_string_lossy())?;
        *session() = Some(connected);
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn psx_stop() {
    *session() = None;
}

#[unsafe(no_mangle)]
extern "C" fn psx_sync_n() -> c_int {
    session().as_mut().map(Session::sync);
    run_callbacks();
    status(|| {
        let refused = with_session(Session::poll_refused)?;
        Ok(refused.map_or(0, |(count, reason)| {
            record_error(reason);
            count
        }))
    })
}

/// # Safety
///
/// `data` is NULL or points to `size` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn psx_out(id: c_int, data: *const c_char, size: c_int) -> c_int {
    status(|| {
        let tuple = match usize::try_from(size) {
            Err(_) => return Err(format!("size {size} is negative").into()),
            Ok(0) => &[],
            Ok(_) if data.is_null() => return Err("the data is NULL".into()),
            // SAFETY: the caller's promise. The bytes are copied before this call returns.
            Ok(size) => unsafe { std::slice::from_raw_parts(data.cast(), size) },
        };
        with_session(|session| session.out(checked_id(id)?, tuple))
    })
}

#[unsafe(no_mangle)]
extern "C" fn psx_in(id: c_int) -> c_int {
    ask(Verb::Take, id)
}

#[unsafe(no_mangle)]
extern "C" fn psx_rd(id: c_int) -> c_int {
    ask(Verb::Read, id)
}

#[unsafe(no_mangle)]
extern "C" fn psx_wait_rd(id: c_int) -> c_int {
    ask(Verb::ReadNext, id)
}

#[unsafe(no_mangle)]
extern "C" fn psx_callback_in(id: c_int, callback: Option<Function>, object: *mut c_void) -> c_int {
    ask_with_callback(Verb::Take, id, callback, object)
}

#[unsafe(no_mangle)]
extern "C" fn psx_callback_rd(id: c_int, callback: Option<Function>, object: *mut c_void) -> c_int {
    ask_with_callback(Verb::Read, id, callback, object)
}

#[unsafe(no_mangle)]
extern "C" fn psx_callback_wait_rd(id: c_int, callback: Option<Function>, object: *mut c_void) -> c_int {
    ask_with_callback(Verb::ReadNext, id, callback, object)
}

#[unsafe(no_mangle)]
extern "C" fn psx_reply(seq: c_int) -> *mut u8 {
    let block = with_session(|session| session.reply(seq)).map_err(record_error);
    block.ok().flatten().map_or(std::ptr::null_mut(), block::Block::into_raw)
}

#[unsafe(no_mangle)]
extern "C" fn psx_error() -> *const c_char {
    let last = LAST_ERROR.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    last.ok().flatten().unwrap_or(c"".as_ptr())
}
