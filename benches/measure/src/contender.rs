//! Who is measured.

use std::fmt;
use std::str::FromStr;

/// A column of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contender {
    Fusee,
    /// An earlier build of fusee, to judge a change by.
    Before,
    /// fusee with rescue from stuck workers turned off.
    NoRescue,
    /// fusee with `sync::fan_in` in place of `mpsc`.
    FanIn,
    Tokio,
    /// Tokio with its unstable per-worker timer.
    TokioAlt,
    /// Tokio with a second runtime for the urgent task.
    TwoTokios,
    Smol,
    Monoio,
    // Libraries, on Tokio.
    Pingora,
    Kanal,
    Flume,
    Tachyonix,
    AsyncChannel,
}

impl Contender {
    const NAMES: [(Self, &str); 14] = [
        (Self::Fusee, "fusee"),
        (Self::Before, "before"),
        (Self::NoRescue, "no-rescue"),
        (Self::FanIn, "fan-in"),
        (Self::Tokio, "tokio"),
        (Self::TokioAlt, "tokio-alt"),
        (Self::TwoTokios, "two-tokios"),
        (Self::Smol, "smol"),
        (Self::Monoio, "monoio"),
        (Self::Pingora, "pingora"),
        (Self::Kanal, "kanal"),
        (Self::Flume, "flume"),
        (Self::Tachyonix, "tachyonix"),
        (Self::AsyncChannel, "async-channel"),
    ];

    /// Whether this is fusee in any configuration, and so no peer.
    pub fn is_fusee(self) -> bool {
        self < Self::Tokio
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = Self::NAMES.iter().find(|(contender, _)| contender == self);
        f.pad(entry.expect("every contender has a name").1)
    }
}

impl FromStr for Contender {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entry = Self::NAMES.iter().find(|(_, name)| *name == text);
        let known = || Self::NAMES.map(|(_, name)| name).join(", ");
        entry
            .map(|(contender, _)| *contender)
            .ok_or_else(|| format!("choose from {}", known()))
    }
}
