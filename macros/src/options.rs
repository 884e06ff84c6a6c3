//! Reads and checks the `key = value` list of an attribute.

use crate::tokens::{self, Error, Result, TokenStream, TokenTree, is};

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

/// Each option, and an example of its value.
const OPTIONS: [(&str, &str); 7] = [
    ("flavor", "\"multi_thread\""),
    ("worker_threads", "4"),
    ("start_paused", "true"),
    ("name", "\"server\""),
    ("unhandled_panic", "\"shutdown_runtime\""),
    ("seeds", "200"),
    ("crate", "\"deps::runtime\""),
];

/// What the user wrote. Literals keep their spans, so that errors point at them.
pub(crate) struct Options {
    pub(crate) role: Role,
    pub(crate) flavor: Flavor,
    pub(crate) worker_threads: Option<(u64, TokenTree)>,
    pub(crate) start_paused: Option<TokenTree>,
    pub(crate) name: Option<TokenTree>,
    /// The name of a variant of `UnhandledPanic`.
    pub(crate) unhandled_panic: Option<&'static str>,
    pub(crate) seeds: Option<(u64, TokenTree)>,
    pub(crate) crate_path: Option<TokenStream>,
}

impl Options {
    pub(crate) fn new(role: Role) -> Self {
        Self {
            role,
            flavor: match role {
                Role::Main => Flavor::MultiThread,
                Role::Test => Flavor::CurrentThread,
            },
            worker_threads: None,
            start_paused: None,
            name: None,
            unhandled_panic: None,
            seeds: None,
            crate_path: None,
        }
    }

    /// Fills in the options from `list`. Those before a mistake are kept.
    pub(crate) fn read(&mut self, list: TokenStream) -> Result<()> {
        let mut given = Vec::new();
        for option in tokens::flatten(list).split(|token| is(token, ",")) {
            let [key, rest @ ..] = option else { continue };
            let Some(&(name, example)) = OPTIONS.iter().find(|(name, _)| is(key, name)) else {
                let names = OPTIONS.map(|(name, _)| name).join("`, `");
                let message = format!("unknown option: the options are `{names}`");
                return Err(Error::at(key, message));
            };
            if given.contains(&name) {
                let message = format!("`{name}` is given twice: remove one");
                return Err(Error::at(key, message));
            }
            given.push(name);
            let set = match rest {
                [equals, value] if is(equals, "=") => self.set(name, value),
                _ => None,
            };
            let message = format!("`{name}` takes a literal, as in `{name} = {example}`");
            let culprit = rest.last().unwrap_or(key);
            set.unwrap_or(Err(&message))
                .map_err(|message| Error::at(culprit, message))?;
        }
        let is_multi_thread = self.flavor == Flavor::MultiThread;
        match (&self.worker_threads, &self.seeds) {
            (_, Some((_, count))) if is_multi_thread => Err(Error::at(
                count,
                "no seed can decide the order of several threads: remove `flavor`, or `seeds`",
            )),
            (Some((_, count)), _) if !is_multi_thread => Err(Error::at(
                count,
                "only one flavour has a choice of workers: \
                 write `flavor = \"multi_thread\"`, or remove `worker_threads`",
            )),
            _ => Ok(()),
        }
    }

    /// `None` if `value` is the wrong kind of token, and an error if it is the wrong value.
    fn set(&mut self, name: &str, value: &TokenTree) -> Option<std::result::Result<(), &str>> {
        let refuse = |message| Some(Err(message));
        match name {
            "flavor" => {
                self.flavor = match tokens::text(value)?.as_str() {
                    "multi_thread" => Flavor::MultiThread,
                    "current_thread" => Flavor::CurrentThread,
                    "local" => Flavor::Local,
                    _ => {
                        return refuse(
                            r#"unknown flavour: write "multi_thread", "current_thread" or "local""#,
                        );
                    }
                }
            }
            "worker_threads" => match tokens::integer(value)? {
                0 => {
                    return refuse(
                        "`worker_threads` must be at least 1: remove it to get one for each CPU",
                    );
                }
                count => self.worker_threads = Some((count, value.clone())),
            },
            "start_paused" if is(value, "true") || is(value, "false") => {
                self.start_paused = Some(value.clone());
            }
            "name" if tokens::text(value)?.trim().is_empty() => {
                return refuse("`name` is blank: fill it in or remove it");
            }
            "name" => self.name = Some(value.clone()),
            "unhandled_panic" => match tokens::text(value)?.as_str() {
                "ignore" => self.unhandled_panic = Some("Ignore"),
                "shutdown_runtime" => self.unhandled_panic = Some("ShutdownRuntime"),
                _ => return refuse(r#"unknown behaviour: write "ignore" or "shutdown_runtime""#),
            },
            "seeds" if self.role == Role::Main => {
                return refuse("only a test takes `seeds`: in a program, call `Builder::shuffle`");
            }
            "seeds" => match tokens::integer(value)? {
                0 => return refuse("`seeds` must be at least 1, or the test would not run"),
                count => self.seeds = Some((count, value.clone())),
            },
            "crate" => match path(&tokens::text(value)?) {
                Some(path) => self.crate_path = Some(tokens::respan(value.span(), path)),
                None => {
                    return refuse("`crate` must hold a path, as in `crate = \"deps::runtime\"`");
                }
            },
            _ => return None,
        }
        Some(Ok(()))
    }
}

fn path(text: &str) -> Option<TokenStream> {
    let is_name = |segment: &str| {
        let name = segment.trim().trim_start_matches("r#");
        name.starts_with(|first: char| !first.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let relative = text.trim().strip_prefix("::").unwrap_or(text);
    relative
        .split("::")
        .all(is_name)
        .then(|| text.parse().ok())?
}
