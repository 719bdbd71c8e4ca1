//! Lengths of time and sizes, as users write and read them.

use std::time::Duration;

/// Seconds, or a number followed by `s`, `m` or `h`.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units
        .into_iter()
        .find_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds));
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .ok_or_else(|| "expected a time such as 30s, 10m or 2h".into())
}

/// Bytes, or a number followed by `K`, `M` or `G`, which are powers of 1024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let units = [("K", 10), ("M", 20), ("G", 30), ("", 0)];
    let text = text.to_uppercase();
    let bytes = units.into_iter().find_map(|(unit, log)| {
        text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(1 << log)
    });
    bytes.ok_or_else(|| "expected a size such as 500K, 64M or 4G".into())
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}
