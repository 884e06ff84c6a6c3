//! Rewrites an `async fn` as a plain one that runs the body on a new runtime.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Result, Signature, Visibility};

use crate::options::{Flavor, Options, Role};

/// A mistake still yields a function beside its error, so that it causes no others.
pub(crate) fn expand(role: Role, list: TokenStream, item: TokenStream) -> TokenStream {
    let function = match syn::parse2::<Function>(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let message = format!("this attribute belongs on an `async fn` with a body: {error}");
            let error = Error::new(error.span(), message).into_compile_error();
            return quote!(#error #item);
        }
    };
    let mut options = Options::default();
    let checked = options.read(role, list).and(function.check(role));
    let error = checked.err().map(Error::into_compile_error);
    let function = function.rewrite(role, &options);
    quote!(#error #function)
}

/// A function whose statements stay unparsed: that is quicker, and leaves mistakes in them to
/// the compiler and the editor.
struct Function {
    outer_attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    inner_attributes: Vec<Attribute>,
    body: Group,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let outer_attributes = Attribute::parse_outer(input)?;
        let visibility = input.parse()?;
        let signature = input.parse()?;
        let statements;
        let braces = syn::braced!(statements in input);
        let inner_attributes = Attribute::parse_inner(&statements)?;
        let mut body = Group::new(Delimiter::Brace, statements.parse()?);
        // The braces decide which edition's drop order the body has.
        body.set_span(braces.span.join());
        Ok(Self {
            outer_attributes,
            visibility,
            signature,
            inner_attributes,
            body,
        })
    }
}

impl Function {
    fn check(&self, role: Role) -> Result<()> {
        let Signature {
            asyncness,
            fn_token,
            ident,
            inputs,
            ..
        } = &self.signature;
        if asyncness.is_none() {
            return Err(Error::new_spanned(
                fn_token,
                "this function must be an `async fn`",
            ));
        }
        if role == Role::Main && ident == "main" && !inputs.is_empty() {
            let message = "`main` takes no arguments: read them from `std::env::args`";
            return Err(Error::new_spanned(inputs, message));
        }
        match self
            .outer_attributes
            .iter()
            .find(|attribute| is_std_test(attribute))
        {
            Some(attribute) if role == Role::Test => Err(Error::new_spanned(
                attribute,
                "`#[fusee::test]` already makes this a test: remove `#[test]`, or put \
                 `#[fusee::test]` below the attribute that adds it",
            )),
            _ => Ok(()),
        }
    }

    fn rewrite(self, role: Role, options: &Options) -> TokenStream {
        let Self {
            outer_attributes,
            visibility,
            mut signature,
            inner_attributes,
            body,
        } = self;
        signature.asyncness = None;

        // A wrong result is reported at the end of the body. Lints still see generated code, and
        // the body cannot see its variables.
        let last_token = body.stream().into_iter().last();
        let end = Span::mixed_site().located_at(last_token.map_or(body.span(), |last| last.span()));

        let braces = body.span();
        let marker = (role == Role::Test).then(|| quote!(#[::core::prelude::v1::test]));
        // One type of future for all of a crate's tests, so that `block_on` is compiled once.
        let erase = (role == Role::Test).then(|| {
            quote_spanned! {end=>
                let future: ::core::pin::Pin<&mut dyn ::core::future::Future<Output = _>> =
                    ::core::pin::pin!(future);
            }
        });
        let future = quote!(async #body);
        let build = build_runtime(role, options);
        let statements = quote_spanned! {end=>
            let future = #future;
            #erase
            let runtime = #build.expect("fusee could not start a runtime");
            runtime.block_on(future)
        };
        let block = quote_spanned!(braces=> { #(#inner_attributes)* #statements });
        quote!(#(#outer_attributes)* #marker #visibility #signature #block)
    }
}

/// An expression for the `io::Result` of the runtime that `options` describe.
fn build_runtime(role: Role, options: &Options) -> TokenStream {
    let fusee = options
        .crate_path
        .as_ref()
        .map_or(quote!(fusee), ToTokens::to_token_stream);
    let (new, build) = match options.flavor(role) {
        Flavor::MultiThread => (quote!(new_multi_thread()), quote!(build())),
        Flavor::CurrentThread => (quote!(new_current_thread()), quote!(build())),
        Flavor::Local => (
            quote!(new_current_thread()),
            quote!(build_local(::core::default::Default::default())),
        ),
    };
    let worker_threads = options.worker_threads.iter();
    let start_paused = options.start_paused.iter();
    let name = options.name.iter();
    quote! {
        #fusee::runtime::Builder::#new
            .enable_all()
            #(.worker_threads(#worker_threads))*
            #(.start_paused(#start_paused))*
            #(.name(#name))*
            .#build
    }
}

/// Whether this is the standard `#[test]`, bare or by its path through a prelude.
fn is_std_test(attribute: &Attribute) -> bool {
    let path: Vec<_> = attribute
        .path()
        .segments
        .iter()
        .map(|segment| &segment.ident)
        .collect();
    match path[..] {
        [name] => name == "test",
        [root, .., name] => (root == "core" || root == "std") && name == "test",
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTION: &str = "async fn f() {}";

    fn expanded(role: Role, list: &str, item: &str) -> String {
        expand(role, list.parse().unwrap(), item.parse().unwrap()).to_string()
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
            ("worker_threads = -1", "at least 1"),
            ("worker_threads = 99999999999999999999999", "at least 1"),
            ("worker_threads = COUNT", "as in `worker_threads = 4`"),
            ("worker_threads = 1, worker_threads = 2", "given twice"),
            (
                r#"worker_threads = 2, flavor = "local""#,
                "remove `worker_threads`",
            ),
            (r#"start_paused = "true""#, "as in `start_paused = true`"),
            (r#"name = " ""#, "`name` is blank"),
            (r#"crate = "a b""#, "must hold a path"),
        ] {
            assert_refused(Role::Main, list, FUNCTION, reason);
        }
        assert_refused(Role::Test, "worker_threads = 2", FUNCTION, "multi_thread");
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
}
