//! Rewrites an `async fn` as a plain one that runs the body on a new runtime.

use crate::function::Function;
use crate::options::{Flavor, Options, Role};
use crate::tokens::{Delimiter, Error, Group, Span, TokenStream, TokenTree, code, stream};

/// `crate_name` is what the user's crate calls the runtime, unless `crate =` says otherwise.
///
/// A mistake still yields a function beside its error, so that it causes no others.
pub(crate) fn expand(
    role: Role,
    crate_name: &str,
    list: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let function = match Function::split(item.clone()) {
        Ok(function) => function,
        Err(error) => return TokenStream::from_iter([error.into_code(), item]),
    };
    let mut options = Options::new(role);
    let checked = options.read(list).and(function.check(role));
    let error = checked.err().map(Error::into_code).unwrap_or_default();
    let default_path = || code(Span::call_site(), crate_name, []);
    let crate_path = options.crate_path.clone().unwrap_or_else(default_path);
    let runtime = code(Span::call_site(), "$::runtime", [crate_path]);
    TokenStream::from_iter([error, rewrite(&function, &options, &runtime)])
}

/// `runtime` is the path to that module.
fn rewrite(function: &Function, options: &Options, runtime: &TokenStream) -> TokenStream {
    let body = &function.body;
    // A wrong result is reported at the end of the body. Lints still see generated code, and the
    // body cannot see its variables.
    let last_token = body.stream().into_iter().last();
    let end = Span::mixed_site().located_at(last_token.map_or(body.span(), |last| last.span()));

    let (marker, erase) = match options.role {
        Role::Main => ("", ""),
        // One type of future for all of a crate's tests, so that `block_on` is compiled once.
        Role::Test => (
            "#[::core::prelude::v1::test]",
            "let future: ::core::pin::Pin<&mut dyn ::core::future::Future<Output = _>> =
                ::core::pin::pin!(future);",
        ),
    };
    let future = code(
        Span::call_site(),
        "async $",
        [TokenTree::from(body.clone()).into()],
    );
    let mut statements = code(
        end,
        r#"let future = $; $
        let runtime = $.expect("fusee could not start a runtime");
        runtime.block_on(future)"#,
        [
            future,
            code(end, erase, []),
            build_runtime(options, runtime, end),
        ],
    );
    if let Some((count, _)) = options.seeds {
        let repeat = format!("$::Builder::__under_seeds({count}, |seed| {{ $ }})");
        statements = code(end, &repeat, [runtime.clone(), statements]);
    }
    let statements = [stream(&function.inner_attributes), statements];
    let mut block = Group::new(Delimiter::Brace, TokenStream::from_iter(statements));
    block.set_span(body.span());
    TokenStream::from_iter([
        stream(&function.attributes),
        code(Span::call_site(), marker, []),
        function.signature_without_async(),
        TokenTree::from(block).into(),
    ])
}

/// An expression for the `io::Result` of the runtime that `options` describe.
fn build_runtime(options: &Options, runtime: &TokenStream, span: Span) -> TokenStream {
    let new = match (options.flavor, options.role, &options.seeds) {
        (Flavor::MultiThread, ..) => "new_multi_thread()",
        (_, Role::Main, _) => "new_current_thread()",
        (_, Role::Test, None) => "__for_test(::core::option::Option::None)",
        (_, Role::Test, Some(_)) => "__for_test(::core::option::Option::Some(seed))",
    };
    let new = format!("$::Builder::{new}.enable_all()");
    let mut calls = code(span, &new, [runtime.clone()]);
    if let Some((count, literal)) = &options.worker_threads {
        // Without any suffix, such as `u8`, that the builder would refuse.
        let count = code(literal.span(), &count.to_string(), []);
        calls.extend(code(span, ".worker_threads($)", [count]));
    }
    if let Some(is_paused) = options.start_paused.clone() {
        calls.extend(code(span, ".start_paused($)", [is_paused.into()]));
    }
    if let Some(name) = options.name.clone() {
        calls.extend(code(span, ".name($)", [name.into()]));
    }
    if let Some(variant) = options.unhandled_panic {
        let call = format!(".unhandled_panic($::UnhandledPanic::{variant})");
        calls.extend(code(span, &call, [runtime.clone()]));
    }
    let build = match options.flavor {
        Flavor::Local => ".build_local(::core::default::Default::default())",
        _ => ".build()",
    };
    calls.extend(code(span, build, []));
    calls
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTION: &str = "async fn f() {}";

    fn expanded(role: Role, list: &str, item: &str) -> String {
        expand(role, "fusee", list.parse().unwrap(), item.parse().unwrap()).to_string()
    }

    #[track_caller]
    fn assert_refused(role: Role, list: &str, item: &str, reason: &str) {
        let code = expanded(role, list, item);
        assert_eq!(code.matches("compile_error").count(), 1, "{code}");
        assert!(code.contains(reason), "{code}");
    }

    #[test]
    fn a_bad_option_is_one_error_that_names_it() {
        for (list, reason) in [
            ("threads = 2", "unknown option"),
            ("multi_thread", "unknown option"),
            ("a::flavor = 2", "unknown option"),
            ("flavor", "`flavor` takes a literal"),
            ("flavor = local", "`flavor` takes a literal"),
            (r#"flavor = "single""#, "unknown flavour"),
            ("worker_threads = 0", "at least 1"),
            ("worker_threads = -1", "as in `worker_threads = 4`"),
            (
                "worker_threads = 99999999999999999999999",
                "takes a literal",
            ),
            ("worker_threads = COUNT", "as in `worker_threads = 4`"),
            ("worker_threads = 1, worker_threads = 2", "given twice"),
            (
                r#"worker_threads = 2, flavor = "local""#,
                "remove `worker_threads`",
            ),
            (r#"start_paused = "true""#, "as in `start_paused = true`"),
            (r#"name = " ""#, "`name` is blank"),
            (r#"crate = "a b""#, "must hold a path"),
            (r#"unhandled_panic = "abort""#, "unknown behaviour"),
            ("seeds = 5", "only a test"),
        ] {
            assert_refused(Role::Main, list, FUNCTION, reason);
        }
        assert_refused(Role::Test, "worker_threads = 2", FUNCTION, "multi_thread");
        assert_refused(Role::Test, "seeds = 0", FUNCTION, "at least 1");
        let list = r#"seeds = 5, flavor = "multi_thread""#;
        assert_refused(Role::Test, list, FUNCTION, "several threads");
    }

    #[test]
    fn a_bad_item_is_one_error_that_names_the_remedy() {
        assert_refused(Role::Main, "", "fn f() {}", "must be an `async fn`");
        assert_refused(Role::Main, "", "struct S;", "belongs on an `async fn`");
        assert_refused(Role::Main, "", "async fn f();", "with a body");
        assert_refused(
            Role::Main,
            "",
            "async fn main(n: u8) {}",
            "takes no arguments",
        );
        for marker in ["#[test]", "#[::core::prelude::v1::test]"] {
            assert_refused(
                Role::Test,
                "",
                &format!("{marker} {FUNCTION}"),
                "remove `#[test]`",
            );
        }
    }

    #[test]
    fn a_literal_may_be_written_in_any_way() {
        let code = expanded(
            Role::Main,
            r##"worker_threads = 0x1_0u8, flavor = r#"multi_thread"#, crate = "::a::r#b","##,
            FUNCTION,
        );
        let code = code.replace(' ', "");
        assert!(
            code.contains("::a::r#b::runtime::Builder::new_multi"),
            "{code}"
        );
        assert!(code.contains(".worker_threads(16)"), "{code}");
    }
}
