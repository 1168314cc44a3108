//! Many datagrams for each call, segmentation offload, and replies from the address that was dialled.

#![allow(unsafe_code, reason = "no library has `sendmmsg` with control messages that differ by datagram")]

use super::Route;
use crate::protocol::enet::Run;
use libc::{c_int, cmsghdr, in_pktinfo, in6_pktinfo, iovec, mmsghdr, msghdr, sockaddr_in, sockaddr_in6};
use mio::net::UdpSocket;
use std::io::{self, ErrorKind};
use std::mem::zeroed;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::os::fd::AsRawFd;

/// A write to a closed socket must be an error, not a signal.
pub(crate) const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;

const BATCH: usize = 64;

/// Keeps a slow client's output in its queue, where it is counted and can be replaced. Without this the
/// kernel takes up to 4 MiB for each.
pub(crate) fn limit_unsent(socket: &socket2::Socket) -> io::Result<()> {
    socket.set_tcp_notsent_lowat(16 * 1024)
}

/// Has each datagram come with the address that it was sent to.
pub(crate) fn report_destinations(socket: &socket2::Socket, ipv6: bool) -> io::Result<()> {
    let (level, name) =
        if ipv6 { (libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO) } else { (libc::IPPROTO_IP, libc::IP_PKTINFO) };
    set_option(socket, level, name, 1)
}

fn set_option(socket: &socket2::Socket, level: c_int, name: c_int, value: c_int) -> io::Result<()> {
    // SAFETY: the option's value is one `int`, which outlives the call.
    let result = unsafe {
        libc::setsockopt(socket.as_raw_fd(), level, name, (&raw const value).cast(), size_of::<c_int>() as _)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// What one message's header points to.
#[repr(C)]
struct Parts {
    /// Room for an address and a segment size, aligned as a `cmsghdr`.
    control: [usize; 64 / size_of::<usize>()],
    /// Large enough for either family.
    name: sockaddr_in6,
    data: iovec,
}

/// The headers and buffers of `recvmmsg` and `sendmmsg`.
struct Messages {
    headers: [mmsghdr; BATCH],
    parts: [Parts; BATCH],
}

// SAFETY: its pointers are set just before each system call, and mean nothing once that has been dealt with.
unsafe impl Send for Messages {}

pub(crate) struct Batches {
    messages: Box<Messages>,
    received: Vec<u8>,
    /// Until the kernel or the device shows that it cannot.
    segments: bool,
}

impl Batches {
    /// A longer datagram is cut to `datagram_bytes_max`.
    pub(crate) fn new(datagram_bytes_max: usize) -> Self {
        // SAFETY: these are C structures, for which all zeros is a valid value.
        let messages = Box::new(unsafe { zeroed() });
        // A kernel from before 4.18 would ignore the request, and send one long datagram.
        let probe = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::DGRAM, None);
        let segments = probe.and_then(|probe| set_option(&probe, libc::SOL_UDP, libc::UDP_SEGMENT, 0)).is_ok();
        Self { messages, received: vec![0; BATCH * datagram_bytes_max], segments }
    }

    /// Gives `each` some of the datagrams that are waiting. Tells whether there may be more.
    #[inline]
    pub(crate) fn receive(&mut self, socket: &UdpSocket, index: u16, mut each: impl FnMut(Route, &[u8])) -> bool {
        let (Messages { headers, parts }, size) = (&mut *self.messages, self.received.len() / BATCH);
        for ((header, parts), buffer) in headers.iter_mut().zip(parts.iter_mut()).zip(self.received.chunks_mut(size)) {
            parts.data = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: size };
            parts.link(&mut header.msg_hdr, size_of::<sockaddr_in6>());
        }
        // SAFETY: every header points to buffers of the sizes that it states, which outlive the call.
        let count =
            unsafe { libc::recvmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), BATCH as _, 0, std::ptr::null_mut()) };
        let filled = headers.iter().zip(parts.iter()).zip(self.received.chunks(size)).take(count.max(0) as usize);
        for ((header, parts), buffer) in filled {
            let route = Route { socket: index, remote: parts.remote(), local: destination(&header.msg_hdr) };
            each(route, &buffer[..header.msg_len as usize]);
        }
        count as usize == BATCH
    }

    /// Sends some of `runs`, and tells how many. An error is that of the first.
    pub(crate) fn send<'a>(
        &mut self,
        socket: &UdpSocket,
        runs: impl Iterator<Item = Run<'a, Route>>,
    ) -> io::Result<usize> {
        let mut runs = runs.peekable();
        let Some(&first) = runs.peek() else { return Ok(0) };
        let is_one = |run: &Run<Route>| run.bytes.len() <= run.datagram_bytes;
        let segments = self.segments;
        match self.send_batch(socket, runs.take_while(|run| segments || is_one(run))) {
            Ok(0) => {}
            // The device cannot segment, or the path's MTU is smaller, and only single datagrams are fragmented.
            Err(error) if !is_one(&first) && error.kind() != ErrorKind::WouldBlock => {
                self.segments &= error.raw_os_error() != Some(libc::EIO);
            }
            sent => return sent,
        }
        self.send_batch(socket, first.bytes.chunks(first.datagram_bytes).map(|bytes| Run { bytes, ..first })).map(|_| 1)
    }

    fn send_batch<'a>(&mut self, socket: &UdpSocket, runs: impl Iterator<Item = Run<'a, Route>>) -> io::Result<usize> {
        let Messages { headers, parts } = &mut *self.messages;
        let slots = headers.iter_mut().zip(parts.iter_mut()).zip(runs);
        let count = slots.map(|((header, parts), run)| parts.describe(&mut header.msg_hdr, run)).count();
        // SAFETY: the first `count` headers point to `parts` and to the runs' bytes, which outlive the call.
        let sent = unsafe { libc::sendmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), count as _, 0) };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }
}

impl Parts {
    #[inline]
    fn link(&mut self, header: &mut msghdr, name_bytes: usize) {
        (header.msg_name, header.msg_namelen) = ((&raw mut self.name).cast(), name_bytes as _);
        (header.msg_iov, header.msg_iovlen) = (&raw mut self.data, 1);
        (header.msg_control, header.msg_controllen) = ((&raw mut self.control).cast(), size_of_val(&self.control) as _);
    }

    #[inline]
    fn remote(&self) -> SocketAddr {
        let sockaddr_in6 { sin6_family, sin6_port, sin6_addr, sin6_scope_id, .. } = self.name;
        if c_int::from(sin6_family) == libc::AF_INET6 {
            return SocketAddrV6::new(sin6_addr.s6_addr.into(), u16::from_be(sin6_port), 0, sin6_scope_id).into();
        }
        // SAFETY: the kernel has written a `sockaddr_in`, which is smaller than `name` and aligned as it is.
        let name = unsafe { (&raw const self.name).cast::<sockaddr_in>().read() };
        (name.sin_addr.s_addr.to_ne_bytes(), u16::from_be(name.sin_port)).into()
    }

    #[inline]
    fn describe(&mut self, header: &mut msghdr, Run { to, bytes, datagram_bytes }: Run<Route>) {
        let name = socket2::SockAddr::from(to.remote);
        // SAFETY: `name` has storage for an address of any family, which is larger than a `sockaddr_in6`.
        self.name = unsafe { name.as_ptr().cast::<sockaddr_in6>().read() };
        self.data = iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        self.link(header, name.len() as usize);
        header.msg_controllen = 0;
        if bytes.len() > datagram_bytes {
            add_control(header, libc::SOL_UDP, libc::UDP_SEGMENT, datagram_bytes as u16);
        }
        match to.local {
            Some(IpAddr::V4(local)) => {
                let [from, unused] = [u32::from_ne_bytes(local.octets()), 0].map(|s_addr| libc::in_addr { s_addr });
                let info = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst: from, ipi_addr: unused };
                add_control(header, libc::IPPROTO_IP, libc::IP_PKTINFO, info);
            }
            Some(IpAddr::V6(local)) => {
                let info = in6_pktinfo { ipi6_addr: libc::in6_addr { s6_addr: local.octets() }, ipi6_ifindex: 0 };
                add_control(header, libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, info);
            }
            None => {}
        }
    }
}

/// `header` must have been linked to its [`Parts`].
#[inline]
fn add_control<T>(header: &mut msghdr, level: c_int, kind: c_int, value: T) {
    // SAFETY: `control` is aligned, and has room for the two messages at most that `describe` adds: 24 and 40 bytes.
    unsafe {
        let message = header.msg_control.byte_add(header.msg_controllen as _).cast::<cmsghdr>();
        ((*message).cmsg_level, (*message).cmsg_type) = (level, kind);
        (*message).cmsg_len = libc::CMSG_LEN(size_of::<T>() as _) as _;
        libc::CMSG_DATA(message).cast::<T>().write_unaligned(value);
        header.msg_controllen = (header.msg_controllen as u32 + libc::CMSG_SPACE(size_of::<T>() as _)) as _;
    }
}

/// The address that a received datagram was sent to, if its socket reports that.
#[inline]
fn destination(header: &msghdr) -> Option<IpAddr> {
    // SAFETY: the kernel has just filled in `header` and its control buffer, and a message's type says what it holds.
    unsafe {
        let message = libc::CMSG_FIRSTHDR(header);
        let (kind, data) = message.as_ref().map(|it| ((it.cmsg_level, it.cmsg_type), libc::CMSG_DATA(message)))?;
        match kind {
            (libc::IPPROTO_IP, libc::IP_PKTINFO) => {
                Some(data.cast::<in_pktinfo>().read_unaligned().ipi_spec_dst.s_addr.to_ne_bytes().into())
            }
            (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO) => {
                Some(data.cast::<in6_pktinfo>().read_unaligned().ipi6_addr.s6_addr.into())
            }
            _ => None,
        }
    }
}
