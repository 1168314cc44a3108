//! The calls that only Linux has, each beside what other systems do instead.

#[cfg(target_os = "linux")]
mod calls {
    /// A write to a closed socket must be an error, not a signal.
    pub(crate) const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;

    /// Keeps a slow client's output in its queue, where it is counted and can be replaced. Without this the
    /// kernel takes up to 4 MiB for each.
    pub(crate) fn limit_unsent(socket: &socket2::Socket) -> std::io::Result<()> {
        socket.set_tcp_notsent_lowat(16 * 1024)
    }
}

#[cfg(not(target_os = "linux"))]
mod calls {
    /// Rust programs ignore `SIGPIPE`.
    pub(crate) const SEND_FLAGS: i32 = 0;

    pub(crate) fn limit_unsent(socket: &socket2::Socket) -> std::io::Result<()> {
        socket.set_send_buffer_size(256 * 1024)
    }
}

pub(super) use calls::*;
