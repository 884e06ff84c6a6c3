//! Reads and checks the `key = value` list of an attribute.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, LitBool, LitInt, LitStr, Path, Result};

/// Which of the two attributes is being expanded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Main,
    Test,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flavor {
    MultiThread,
    CurrentThread,
    Local,
}

/// What the user wrote. Literals keep their spans, so that errors point at them.
#[derive(Default)]
pub(crate) struct Options {
    flavor: Option<Flavor>,
    pub(crate) worker_threads: Option<LitInt>,
    pub(crate) start_paused: Option<LitBool>,
    pub(crate) name: Option<LitStr>,
    pub(crate) crate_path: Option<Path>,
}

impl Options {
    /// Fills in the options from `list`. Those before a mistake are kept.
    pub(crate) fn read(&mut self, role: Role, list: TokenStream) -> Result<()> {
        syn::meta::parser(|option| self.read_one(&option)).parse2(list)?;
        match &self.worker_threads {
            Some(count) if self.flavor(role) != Flavor::MultiThread => Err(Error::new(
                count.span(),
                "only one flavour has a choice of workers: \
                 write `flavor = \"multi_thread\"`, or remove `worker_threads`",
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn flavor(&self, role: Role) -> Flavor {
        self.flavor.unwrap_or(match role {
            Role::Main => Flavor::MultiThread,
            Role::Test => Flavor::CurrentThread,
        })
    }

    fn read_one(&mut self, option: &ParseNestedMeta) -> Result<()> {
        let key = option.path.get_ident().map(ToString::to_string);
        match key.as_deref() {
            Some("flavor") => set(&mut self.flavor, option, "\"multi_thread\"", flavor),
            Some("worker_threads") => set(&mut self.worker_threads, option, "4", worker_count),
            Some("start_paused") => set(&mut self.start_paused, option, "true", Ok),
            Some("name") => set(&mut self.name, option, "\"server\"", runtime_name),
            Some("crate") => set(&mut self.crate_path, option, "\"fusee\"", crate_path),
            _ => Err(option.error(
                "unknown option: the options are `flavor`, `worker_threads`, `start_paused`, \
                 `name` and `crate`",
            )),
        }
    }
}

/// Reads the `= literal` of `option`, passes it through `check` and stores it, once only.
fn set<Literal: syn::parse::Parse, Value>(
    slot: &mut Option<Value>,
    option: &ParseNestedMeta,
    example: &str,
    check: fn(Literal) -> Result<Value>,
) -> Result<()> {
    let key = option.path.require_ident()?;
    if slot.is_some() {
        return Err(option.error(format!("`{key}` is given twice: remove one")));
    }
    let literal = option
        .value()
        .and_then(|value| value.parse())
        .map_err(|_| {
            option.error(format!(
                "`{key}` takes a literal, as in `{key} = {example}`"
            ))
        })?;
    *slot = Some(check(literal)?);
    Ok(())
}

fn flavor(name: LitStr) -> Result<Flavor> {
    match name.value().as_str() {
        "multi_thread" => Ok(Flavor::MultiThread),
        "current_thread" => Ok(Flavor::CurrentThread),
        "local" => Ok(Flavor::Local),
        _ => Err(Error::new(
            name.span(),
            "unknown flavour: write \"multi_thread\", \"current_thread\" or \"local\"",
        )),
    }
}

fn worker_count(count: LitInt) -> Result<LitInt> {
    match count.base10_parse::<usize>() {
        Ok(0) | Err(_) => Err(Error::new(
            count.span(),
            "`worker_threads` must be a `usize` of at least 1: remove it to get one for each CPU",
        )),
        // Without any suffix, such as `u8`, that the builder would refuse.
        Ok(_) => Ok(LitInt::new(count.base10_digits(), count.span())),
    }
}

fn runtime_name(name: LitStr) -> Result<LitStr> {
    if name.value().trim().is_empty() {
        return Err(Error::new(
            name.span(),
            "`name` is blank: fill it in or remove it",
        ));
    }
    Ok(name)
}

fn crate_path(path: LitStr) -> Result<Path> {
    path.parse().map_err(|_| {
        Error::new(
            path.span(),
            "`crate` must hold a path, as in `crate = \"deps::fusee\"`",
        )
    })
}
