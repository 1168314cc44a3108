//! Measures and confines processes. Only Linux can; elsewhere this builds and returns errors.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use unsupported::*;

use std::time::{Duration, Instant};

pub const SERVER_CORE: u8 = 0;
pub const LOAD_CORE: u8 = 1;

/// Lets `span` pass, and gives the share of one core that a process used in it.
pub fn cpu_share(pid: u32, span: Duration) -> anyhow::Result<f64> {
    cpu_share_during(pid, || std::thread::sleep(span))
}

/// The same, for as long as `wait` runs.
pub fn cpu_share_during(pid: u32, wait: impl FnOnce()) -> anyhow::Result<f64> {
    let (start, before) = (Instant::now(), cpu_time(pid)?);
    wait();
    Ok((cpu_time(pid)? - before).div_duration_f64(start.elapsed()))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux {
    use anyhow::{Context, Result, ensure};
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::time::Duration;
    use std::{fs, io, mem};

    /// User and kernel time of all the threads of a process, at a finer grain than `/proc` offers.
    pub fn cpu_time(pid: u32) -> Result<Duration> {
        let (mut clock, mut time) = (0, libc::timespec::default());
        // SAFETY: each call only writes to the local that it is handed.
        let read = unsafe {
            libc::clock_getcpuclockid(pid as libc::pid_t, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
        };
        ensure!(read, "cannot read the CPU time of process {pid}; has it exited?");
        Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// The memory of a process that is in RAM. Socket buffers are the kernel's and do not count.
    pub fn resident_bytes(pid: u32) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
        kib.map(|kib: u64| kib * 1024)
            .with_context(|| format!("cannot read the memory of process {pid}; has it exited?"))
    }

    /// Makes the process die with the thread that starts it, and keeps it on `core` if one is given.
    pub fn confine(command: &mut Command, core: Option<u8>) -> Result<()> {
        // SAFETY: between fork and exec the closure makes system calls only, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong))?;
                core.map_or(Ok(()), set_affinity)
            });
        }
        Ok(())
    }

    /// Keeps the calling thread on `core`.
    pub fn pin(core: u8) -> Result<()> {
        set_affinity(core).with_context(|| format!("cannot move to core {core}"))
    }

    fn set_affinity(core: u8) -> io::Result<()> {
        // SAFETY: all zeros is the empty `cpu_set_t`, which has a bit for every `u8`, and the call only reads it.
        unsafe {
            let mut cores: libc::cpu_set_t = mem::zeroed();
            libc::CPU_SET(core.into(), &mut cores);
            check(libc::sched_setaffinity(0, size_of_val(&cores), &cores))
        }
    }

    fn check(status: libc::c_int) -> io::Result<()> {
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    use anyhow::{Result, bail};
    use std::process::Command;
    use std::time::Duration;

    const REASON: &str = "the benchmarks run on Linux only";

    pub fn cpu_time(_pid: u32) -> Result<Duration> {
        bail!(REASON)
    }

    pub fn resident_bytes(_pid: u32) -> Result<u64> {
        bail!(REASON)
    }

    pub fn pin(_core: u8) -> Result<()> {
        bail!(REASON)
    }

    pub fn confine(_command: &mut Command, _core: Option<u8>) -> Result<()> {
        bail!(REASON)
    }
}
