//! Knows Tokio by another name, and imports its macros in the old way.

#[macro_use]
extern crate runtime;

task_local! {
    static NAME: &'static str;
}

#[runtime::main(crate = "runtime", flavor = "current_thread")]
async fn main() {
    let name = NAME.scope(std::any::type_name::<runtime::task::Id>(), async { NAME.get() });
    pin!(name);
    println!("{}", join!(name).0);
}
