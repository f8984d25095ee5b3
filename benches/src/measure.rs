//! Time, CPU and memory, and a table to show them in.

use std::{fs, time::Duration};

use anyhow::{Context, Result};

/// Linux reports CPU time in hundredths of a second on every architecture that we build for.
const CPU_TICK: Duration = Duration::from_millis(10);

/// The median of `rounds` measurements, after one that only warms up.
pub async fn median(
    rounds: usize,
    mut once: impl AsyncFnMut() -> Result<Duration>,
) -> Result<Duration> {
    once().await?;
    let mut times = Vec::new();
    for _ in 0..rounds.max(1) {
        times.push(once().await?);
    }
    times.sort();
    Ok(times[times.len() / 2])
}

/// The user and system time of all of a process's threads so far.
pub fn cpu_time(pid: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).context("CPU time needs Linux")?;
    let (_, after_name) = stat.rsplit_once(") ").context("an unreadable /proc/<pid>/stat")?;
    let ticks = after_name.split(' ').skip(11).take(2).map(str::parse::<u32>);
    Ok(CPU_TICK * ticks.sum::<Result<u32, _>>()?)
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmRSS:")
}

/// The most that was resident so far.
pub fn peak_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmHWM:")
}

fn status_mib(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).context("memory needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("it has ended")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Three significant digits, without an exponent.
pub fn figure(number: f64) -> String {
    let decimals = (2.0 - number.abs().log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{number:.decimals$}")
}

/// A Markdown table that also lines up in a terminal. The first row is the heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines
        .insert(lines.len().min(1), line(&widths.iter().map(|&width| "-".repeat(width)).collect()));
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!([0.01234, 1.234, 12.34, 1234.0].map(figure), ["0.012", "1.23", "12.3", "1234"]);
    }

    #[tokio::test]
    async fn the_warm_up_is_left_out_of_the_median() {
        let mut times = [900, 3, 1, 2].map(Duration::from_millis).into_iter();
        let median = median(3, async || times.next().context("too many rounds")).await;
        assert_eq!(median.unwrap(), Duration::from_millis(2));
    }
}
