//! The samples taken so far, kept in a file so that a filtered run replaces only its own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use measure::{Sample, Setup};

#[derive(Default)]
pub struct Results {
    samples: BTreeMap<String, Vec<Sample>>,
}

/// Names a cell's samples. Rows that read the same workload share them.
pub fn key(setup: &Setup) -> String {
    setup.arguments().join(" ")
}

fn path() -> PathBuf {
    crate::repository().join("benches/target/results.json")
}

impl Results {
    pub fn load() -> Result<Self> {
        let samples = match fs::read(path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            json => serde_json::from_slice(&json?)
                .with_context(|| format!("{} is damaged; delete it", path().display()))?,
        };
        Ok(Self { samples })
    }

    pub fn save(&self) -> Result<()> {
        fs::create_dir_all(path().parent().expect("the file is in a folder"))?;
        fs::write(path(), serde_json::to_vec_pretty(&self.samples)?)
            .with_context(|| format!("write {}", path().display()))
    }

    pub fn replace(&mut self, key: String, samples: Vec<Sample>) {
        self.samples.insert(key, samples);
    }

    /// One reading from each round of a cell.
    pub fn readings(&self, setup: &Setup, reading: &str) -> Vec<f64> {
        let samples = self.samples.get(&key(setup)).into_iter().flatten();
        samples
            .filter_map(|one| one.get(reading).copied())
            .collect()
    }
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let upper = sorted.get(sorted.len() / 2)?;
    Some((sorted[(sorted.len() - 1) / 2] + upper) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::median;

    #[test]
    fn medians() {
        assert_eq!(median(&[]), None);
        assert_eq!(median(&[9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(&[9.0, 1.0, 2.0, 4.0]), Some(3.0));
    }
}
