//! What happens when an allocation fails although the job was thought to fit.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::io::Write;
use std::sync::OnceLock;

static EXIT_STATUS: OnceLock<u8> = OnceLock::new();

thread_local! {
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// From now on a [`Guarded`] allocator that runs out ends the process with a message and `status`,
/// where Rust would abort it.
pub fn exit_when_exhausted(status: u8) {
    EXIT_STATUS.get_or_init(|| status);
}

/// Whether the allocator could hand out this many bytes now. None of them is touched.
pub(crate) fn can_allocate(bytes: usize) -> bool {
    let mut block = Vec::<u8>::new();
    MAY_FAIL.set(true);
    let is_granted = block.try_reserve_exact(bytes).is_ok();
    MAY_FAIL.set(false);
    // An allocation that is never used may be optimised away.
    std::hint::black_box(block);
    is_granted
}

/// An allocator that obeys [`exit_when_exhausted`].
pub struct Guarded<A>(pub A);

#[inline]
fn checked(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        exhausted(bytes);
    }
    block
}

#[cold]
fn exhausted(bytes: usize) {
    if let Some(&status) = EXIT_STATUS.get().filter(|_| !MAY_FAIL.get()) {
        MAY_FAIL.set(true);
        // The lock is kept, so that other threads do not repeat the message.
        let mut stderr = std::io::stderr().lock();
        let _ = writeln!(
            stderr,
            "error: out of memory: the system refused {bytes} more bytes"
        );
        std::process::exit(status.into());
    }
}

// SAFETY: every call goes to `A` with its arguments, its result is returned, and nothing unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Guarded<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `A` needs.
        checked(unsafe { self.0.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { self.0.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { self.0.dealloc(block, layout) }
    }
}
