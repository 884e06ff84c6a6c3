//! The value of a cell that is written once, and what the two public cells have in common.

use std::sync::OnceLock;

pub(crate) enum Once<T> {
    /// A `OnceLock` cannot be made full in a constant.
    Preset(T),
    Later(OnceLock<T>),
}

impl<T> Once<T> {
    pub(crate) const fn empty() -> Self {
        Self::Later(OnceLock::new())
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        match self {
            Self::Preset(value) => Some(value),
            Self::Later(cell) => cell.get(),
        }
    }

    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::Preset(value) => Some(value),
            Self::Later(cell) => cell.get_mut(),
        }
    }

    pub(crate) fn set(&self, value: T) -> Result<(), T> {
        match self {
            Self::Preset(_) => Err(value),
            Self::Later(cell) => cell.set(value),
        }
    }

    pub(crate) fn into_inner(self) -> Option<T> {
        match self {
            Self::Preset(value) => Some(value),
            Self::Later(cell) => cell.into_inner(),
        }
    }
}

/// The methods and traits of a cell that has a field `value: Once<T>` and `fn holding(Once<T>)`.
macro_rules! cell_methods {
    ($name:ident) => {
        impl<T> $name<T> {
            /// Creates an empty cell.
            pub fn new() -> Self {
                Self::const_new()
            }

            /// Creates a cell that holds `value`, if there is one.
            pub fn new_with(value: Option<T>) -> Self {
                value.map_or_else(Self::new, Self::const_new_with)
            }

            const_unless_modelled! {
                /// Like [`new`](Self::new), for a `static`.
                pub const fn const_new() -> Self {
                    Self::holding(Once::empty())
                }

                /// Creates a cell that holds `value`, for a `static`.
                pub const fn const_new_with(value: T) -> Self {
                    Self::holding(Once::Preset(value))
                }
            }

            /// Whether the cell has its value.
            pub fn initialized(&self) -> bool {
                self.get().is_some()
            }

            /// The value, if it has been set.
            #[inline]
            pub fn get(&self) -> Option<&T> {
                self.value.get()
            }

            /// The value, if it has been set, for a caller who has the cell to itself.
            pub fn get_mut(&mut self) -> Option<&mut T> {
                self.value.get_mut()
            }

            /// Gives up the cell for its value.
            pub fn into_inner(self) -> Option<T> {
                self.value.into_inner()
            }
        }

        impl<T> Default for $name<T> {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<T> From<T> for $name<T> {
            fn from(value: T) -> Self {
                Self::const_new_with(value)
            }
        }

        impl<T: Clone> Clone for $name<T> {
            fn clone(&self) -> Self {
                Self::new_with(self.get().cloned())
            }
        }

        impl<T: PartialEq> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                self.get() == other.get()
            }
        }

        impl<T: Eq> Eq for $name<T> {}

        impl<T: std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("value", &self.get())
                    .finish()
            }
        }
    };
}
pub(crate) use cell_methods;
