//! What the channels and locks are built from.
//!
//! Each keeps its state under one short lock. No user code runs under it: wakers are woken and
//! dropped, values dropped, and memory allocated and freed, between holds.

pub(super) mod blocking;
pub(super) mod once;
pub(super) mod pair;
pub(super) mod parking;
pub(super) mod pool;
pub(super) mod senders;
pub(super) mod wait;
pub(super) mod wait_list;

/// Implements `Display` and `Error` for an error type, from a text for each pattern.
macro_rules! error_texts {
    ($name:ident $(<$value:ident $(: $bound:path)?>)? { $($pattern:pat => $text:literal $(, $detail:ident)?;)+ }) => {
        impl $(<$value>)? std::fmt::Display for $name $(<$value>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $($pattern => write!(f, $text $(, $detail)?),)+
                }
            }
        }

        impl $(<$value $(: $bound)?>)? std::error::Error for $name $(<$value>)? {}
    };
}
pub(super) use error_texts;
