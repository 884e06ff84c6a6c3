//! Who is parked, how they sleep, and whom to wake. This module knows no `Worker`.

mod alarm;
mod driver;
mod idle;
mod parker;
mod parking;

pub(super) use idle::Need;
pub(super) use parking::{Parked, Sleep};
