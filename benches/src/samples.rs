//! Measurements as they are saved: every round's value, so that tables can be redone without a new run.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::run::Run;
use crate::table::figure;

/// Named series of values, in the order of their rounds.
#[derive(Default, Serialize, Deserialize)]
pub struct Samples(BTreeMap<String, Vec<f64>>);

impl Samples {
    pub fn add(&mut self, name: &[&str], value: f64) {
        self.0.entry(name.join(" / ")).or_default().push(value);
    }

    pub fn has(&self, name: &[&str]) -> bool {
        self.0.contains_key(&name.join(" / "))
    }

    fn values(&self, name: &[&str]) -> &[f64] {
        self.0.get(&name.join(" / ")).unwrap_or_else(|| panic!("no data for {name:?}: run its section again"))
    }

    pub fn median(&self, name: &[&str]) -> f64 {
        Spread::of(self.values(name).to_vec()).median
    }

    /// Divides round by round, which cancels what slowed both in that round.
    pub fn ratio(&self, dividend: &[&str], divisor: &[&str]) -> Spread {
        Spread::of(self.values(dividend).iter().zip(self.values(divisor)).map(|(a, b)| a / b).collect())
    }
}

/// A median and the quartiles around it.
#[derive(Clone, Copy)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Self {
        let [low, median, high] = quantiles(&mut values, [0.25, 0.5, 0.75]);
        Self { low, median, high }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({}–{})", figure(self.median), figure(self.low), figure(self.high))
    }
}

/// Interpolates between the two nearest values.
pub fn quantiles<const N: usize>(values: &mut [f64], fractions: [f64; N]) -> [f64; N] {
    values.sort_by(f64::total_cmp);
    fractions.map(|fraction| {
        let rank = fraction * (values.len() - 1) as f64;
        let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    })
}

/// One section's run on one server.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The server's version, and the machine.
    pub platform: String,
    pub samples: Samples,
}

impl Record {
    pub fn new(run: &Run, samples: Samples) -> Self {
        Self { platform: format!("{}, on {}", run.title, hardware()), samples }
    }

    /// `folder` has one server's records.
    pub fn save(&self, folder: &Path, section: &str) {
        let json = serde_json::to_string(self).expect("a record is plain data");
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(folder.join(format!("{section}.json")), json))
            .expect("the data folder is writable");
    }

    /// The section's latest run, if it has been run.
    pub fn load(folder: &Path, section: &str) -> Option<Self> {
        let json = fs::read(folder.join(format!("{section}.json"))).ok()?;
        Some(serde_json::from_slice(&json).expect("the data is a saved run"))
    }
}

fn hardware() -> String {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::everything());
    let system = System::new_with_specifics(wanted);
    format!(
        "{} cores of {} ({}), {:.0} GiB of memory, {}",
        system.cpus().len(),
        system.cpus()[0].brand().trim(),
        System::cpu_arch(),
        system.total_memory() as f64 / f64::from(1 << 30),
        System::long_os_version().unwrap_or_default(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_paired_by_round() {
        let mut samples = Samples::default();
        for (slow, fast) in [(4.0, 1.0), (6.0, 3.0), (30.0, 5.0)] {
            samples.add(&["slow"], slow);
            samples.add(&["fast"], fast);
        }
        assert_eq!(samples.ratio(&["slow"], &["fast"]).to_string(), "4.00 (3.00–5.00)");
    }
}
