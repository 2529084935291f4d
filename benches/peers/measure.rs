//! What a command or a running process costs, as Linux counts it.

use std::{
    ffi::OsString,
    fs, io,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use support::{eventually, files_under, read, run};
use tempfile::NamedTempFile;

use crate::table::{Bytes, milliseconds};

/// Quick work is repeated this often, or for this long.
const MOST_RUNS: usize = 21;
const REPEAT_FOR: Duration = Duration::from_secs(1);

/// The daemon's last sweep of a small database, and then giving memory back, are over within this time.
const TIDYING: Duration = Duration::from_secs(9);

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak: Bytes,
}

/// Runs a command, which must succeed. GNU time stands between, as a child of ours would inherit our own peak.
pub fn once(command: &Command) -> Cost {
    let report = NamedTempFile::new().unwrap();
    let mut timed = Command::new("time");
    timed.args(["--format", "%U %S %M", "--output"]).arg(report.path());
    timed.arg(command.get_program()).args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    timed.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let wall = time(|| run(&mut timed).success());
    let figures: Vec<f64> = read(&report).split_whitespace().map(|word| word.parse().unwrap()).collect();
    Cost {
        wall,
        cpu: Duration::from_secs_f64(figures[0] + figures[1]),
        peak: Bytes(figures[2] as u64 * 1024),
    }
}

/// The median of several runs after one to warm up, or that one alone if it is slow.
pub fn repeatedly(mut command: Command) -> Cost {
    let first = once(&command);
    if first.wall > 2 * REPEAT_FOR {
        return first;
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut cpu = Vec::new();
    let wall = typical(|| {
        let mut child = command.spawn().unwrap();
        io::copy(child.stdout.as_mut().unwrap(), &mut io::sink()).unwrap();
        cpu.push(cpu_clock(child.id()));
        assert!(child.wait().unwrap().success(), "{command:?}");
    });
    Cost { wall, cpu: percentile(cpu, 50), peak: first.peak }
}

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The median time of some work.
pub fn typical<T>(mut work: impl FnMut() -> T) -> Duration {
    let start = Instant::now();
    let runs = (0..MOST_RUNS).take_while(|&run| run == 0 || start.elapsed() < REPEAT_FOR);
    percentile(runs.map(|_| time(&mut work)), 50)
}

/// By nearest rank, so that the 95th of fewer than twenty is the worst.
pub fn percentile(times: impl IntoIterator<Item = Duration>, percent: usize) -> Duration {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1]
}

/// Waits as `eventually` does, looking often enough to time the wait.
pub fn promptly(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "still waiting after two minutes");
        thread::sleep(milliseconds(4));
    }
}

pub fn size_of_folder(folder: &Path) -> u64 {
    files_under(folder).iter().map(|file| file.metadata().unwrap().len()).sum()
}

/// Writes out what setting up has left in memory, so that the program measured next does not wait for it.
pub fn flush(folder: &Path) {
    run(Command::new("sync").arg("--file-system").arg(folder)).success();
}

/// Drops a file from the system's cache.
pub fn evict(file: &Path) {
    let mut input = OsString::from("if=");
    input.push(file);
    run(Command::new("dd").arg(input).args(["iflag=nocache", "count=0"])).success();
}

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// Waits until it uses next to no CPU.
    pub fn rest(self) {
        eventually(|| self.cpu_during(|| thread::sleep(milliseconds(500))) < milliseconds(5));
        thread::sleep(TIDYING);
    }

    pub fn cpu_during(self, work: impl FnOnce()) -> Duration {
        let before = self.cpu();
        work();
        self.cpu() - before
    }

    /// With that of the children that it has waited for.
    fn cpu(self) -> Duration {
        let stat = read(format!("/proc/{}/stat", self.0));
        let children = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
        cpu_clock(self.0) + milliseconds(children.map(|ticks| 10 * ticks.parse::<u64>().unwrap()).sum())
    }

    pub fn memory(self) -> Bytes {
        Bytes(self.field("status", "VmRSS:") * 1024)
    }

    /// Without the pages of its program and libraries, which the kernel can drop and share.
    pub fn private_memory(self) -> Bytes {
        Bytes(self.field("status", "RssAnon:") * 1024)
    }

    pub fn peak_memory(self) -> Bytes {
        Bytes(self.field("status", "VmHWM:") * 1024)
    }

    /// All that it has sent towards the disk.
    pub fn written(self) -> u64 {
        self.field("io", "write_bytes:")
    }

    pub fn descriptors(self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.0)).unwrap().count()
    }

    fn field(self, file: &str, name: &str) -> u64 {
        let text = read(format!("/proc/{}/{file}", self.0));
        let line = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    }
}

/// The CPU time of all of a process's threads, past and present. `/proc` has it only in steps of 10 ms.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn cpu_clock(pid: u32) -> Duration {
    let (mut clock, mut time) = (0, libc::timespec::default());
    // SAFETY: each call writes only to the local that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    assert!(is_read, "process {pid} is gone");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
fn cpu_clock(_: u32) -> Duration {
    unreachable!("the benchmark starts only on Linux")
}
