//! Splits a function into the few parts that an attribute treats differently.
//!
//! The compiler has already parsed it. Types and statements pass through as they are, which
//! leaves mistakes in them to the compiler and the editor.

use crate::options::Role;
use crate::tokens::{self, Delimiter, Error, Group, Result, Span, TokenStream, TokenTree, is};

pub(crate) struct Function {
    pub(crate) attributes: Vec<TokenTree>,
    /// From the visibility to the `where` clause.
    signature: Vec<TokenTree>,
    /// Where `fn` is in the signature.
    keyword: usize,
    pub(crate) inner_attributes: Vec<TokenTree>,
    pub(crate) body: Group,
}

impl Function {
    pub(crate) fn split(item: TokenStream) -> Result<Self> {
        let mut tokens: Vec<_> = item.into_iter().collect();
        // Another macro may have supplied the body, or the whole function, as one fragment.
        while let Some(fragment) = tokens
            .last()
            .and_then(|t| tokens::group(t, Delimiter::None))
        {
            let inside = fragment.stream();
            tokens.pop();
            tokens.extend(inside);
        }
        let attributes = take_attributes(&mut tokens, &["#"]);
        let refusal = Error(
            tokens.first().map_or(Span::call_site(), TokenTree::span),
            "this attribute belongs on an `async fn` with a body".into(),
        );
        let last = tokens.pop();
        let braces = last
            .as_ref()
            .and_then(|t| tokens::group(t, Delimiter::Brace));
        let keyword = tokens.iter().position(|token| is(token, "fn"));
        let (braces, keyword) = braces.zip(keyword).ok_or(refusal)?;

        let mut statements = braces.stream().into_iter().collect();
        let inner_attributes = take_attributes(&mut statements, &["#", "!"]);
        let mut body = Group::new(Delimiter::Brace, tokens::stream(&statements));
        // The braces decide which edition's drop order the body has.
        body.set_span(braces.span());
        Ok(Self {
            attributes,
            signature: tokens,
            keyword,
            inner_attributes,
            body,
        })
    }

    pub(crate) fn check(&self, role: Role) -> Result<()> {
        let (qualifiers, rest) = self.signature.split_at(self.keyword);
        if !qualifiers.iter().any(|token| is(token, "async")) {
            return Err(Error::at(&rest[0], "this function must be an `async fn`"));
        }
        match (role, rest) {
            (Role::Main, [_, name, arguments, ..]) if is(name, "main") => {
                match tokens::group(arguments, Delimiter::Parenthesis) {
                    Some(list) if !list.stream().is_empty() => Err(Error::at(
                        arguments,
                        "`main` takes no arguments: read them from `std::env::args`",
                    )),
                    _ => Ok(()),
                }
            }
            (Role::Main, _) => Ok(()),
            (Role::Test, _) => match self.attributes.iter().find(|token| is_std_test(token)) {
                Some(attribute) => Err(Error::at(
                    attribute,
                    "this is already a test: remove `#[test]`, or put the runtime's attribute \
                     below the one that adds it",
                )),
                None => Ok(()),
            },
        }
    }

    pub(crate) fn signature_without_async(&self) -> TokenStream {
        let (qualifiers, rest) = self.signature.split_at(self.keyword);
        let qualifiers = qualifiers.iter().filter(|token| !is(token, "async"));
        qualifiers.chain(rest).cloned().collect()
    }
}

/// Removes the attributes at the front, each of which is `marks` and then brackets.
fn take_attributes(tokens: &mut Vec<TokenTree>, marks: &[&str]) -> Vec<TokenTree> {
    let is_attribute = |attribute: &&[TokenTree]| {
        attribute
            .iter()
            .zip(marks)
            .all(|(token, mark)| is(token, mark))
            && tokens::group(&attribute[marks.len()], Delimiter::Bracket).is_some()
    };
    let length = marks.len() + 1;
    let count = tokens.chunks_exact(length).take_while(is_attribute).count();
    tokens.drain(..count * length).collect()
}

/// Whether these are the brackets of the standard `#[test]`, bare or by its path through a prelude.
fn is_std_test(brackets: &TokenTree) -> bool {
    let Some(attribute) = tokens::group(brackets, Delimiter::Bracket) else {
        return false;
    };
    let mut path = tokens::flatten(attribute.stream());
    path.retain(|token| !is(token, ":"));
    match &path[..] {
        [name] => is(name, "test"),
        [root, .., name] => (is(root, "core") || is(root, "std")) && is(name, "test"),
        [] => false,
    }
}
