//! The allocator's settings.

/// Makes the allocator give each large block back to the system when it is freed. By default glibc stops doing that after
/// the first, and each thread that has decoded a screenshot then keeps several megabytes.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a number, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}
