//! What the kernel says of the processor and the memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use super::system_value;

pub(crate) struct Machine {
    pub name: String,
    /// The maker's PCI id.
    pub vendor_id: u32,
    pub clock_mhz: u32,
    /// Text that differs between processors for which LLVM would generate different code.
    pub identity: String,
    pub memory: u64,
    pub cache_size: u64,
}

impl Machine {
    pub fn detect() -> Self {
        // Only the first processor's paragraph: the whole file is slow to make on a large machine.
        let lines = File::open("/proc/cpuinfo")
            .into_iter()
            .flat_map(|file| BufReader::with_capacity(512, file).lines().map_while(Result::ok));
        let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let field = |name: &str| {
            let mut fields = lines.iter().filter_map(|line| line.split_once(':'));
            fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
        };
        let vendor_id = match field("vendor_id") {
            Some("GenuineIntel") => 0x8086,
            Some("AuthenticAMD") => 0x1022,
            Some(_) => 0,
            None => 0x13b5, // Arm
        };
        let identity = ["cpu family", "model", "flags", "CPU implementer", "CPU part", "Features"];

        let installed = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
        let caches = [libc::_SC_LEVEL2_CACHE_SIZE, libc::_SC_LEVEL3_CACHE_SIZE].map(system_value);
        Self {
            name: field("model name").unwrap_or("AArch64 processor").to_owned(),
            vendor_id,
            clock_mhz: field("cpu MHz").and_then(|text| text.parse().ok()).unwrap_or(0.0) as u32,
            identity: identity.into_iter().filter_map(field).collect::<Vec<_>>().join("\n"),
            memory: container_memory().unwrap_or(u64::MAX).min(installed) & !0xf_ffff,
            cache_size: caches[0].max(caches[1]),
        }
    }
}

fn container_memory() -> Option<u64> {
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    files.into_iter().find_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
}
