//! Lets criterion's `Bencher::to_async` take a runtime or a handle, owned or borrowed.

use criterion::async_executor::AsyncExecutor;

use crate::runtime::{Handle, LocalRuntime, Runtime};

macro_rules! executors {
    ($($executor:ty),*) => {$(
        impl AsyncExecutor for $executor {
            fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
                <$executor>::block_on(self, future)
            }
        }

        impl AsyncExecutor for &$executor {
            fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
                <$executor>::block_on(self, future)
            }
        }
    )*};
}

executors!(Runtime, LocalRuntime, Handle);
