//! Has Tokio only through a library.

fn main() {
    let runtime = tokio_test::block_on(async {
        // With no name for the crate, the stack is the only witness.
        std::backtrace::Backtrace::force_capture().to_string()
    });
    let frame = runtime.lines().find(|frame| frame.contains("Runtime::block_on"));
    println!("{}", frame.unwrap());
}
