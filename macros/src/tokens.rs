//! The little that the attributes need of a parser and of `quote!`. They use neither crate, so
//! that a program does not wait for one to compile.

// The compiler's own types exist only during an expansion.
#[cfg(not(test))]
pub(crate) use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};
#[cfg(test)]
pub(crate) use proc_macro2::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

/// A mistake, and the token to underline.
pub(crate) struct Error(pub(crate) Span, pub(crate) String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn at(token: &TokenTree, message: impl Into<String>) -> Self {
        Self(token.span(), message.into())
    }

    pub(crate) fn into_code(self) -> TokenStream {
        let Self(span, message) = self;
        let mut message = Literal::string(&message);
        message.set_span(span);
        // A bare name, which a crate of any edition resolves.
        code(
            span,
            "compile_error! { $ }",
            [TokenTree::from(message).into()],
        )
    }
}

/// `template` with `span` on every token, and the next of `parts` in place of each `$`.
pub(crate) fn code<const N: usize>(
    span: Span,
    template: &str,
    parts: [TokenStream; N],
) -> TokenStream {
    let template = template.parse().expect("a template is balanced");
    fill(span, template, &mut parts.into_iter())
}

/// `stream` with `span` on every token.
pub(crate) fn respan(span: Span, stream: TokenStream) -> TokenStream {
    fill(span, stream, &mut std::iter::empty())
}

fn fill(
    span: Span,
    template: TokenStream,
    parts: &mut dyn Iterator<Item = TokenStream>,
) -> TokenStream {
    let mut filled = TokenStream::new();
    for mut token in template {
        if is(&token, "$") {
            filled.extend(parts.next());
            continue;
        }
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), fill(span, group.stream(), parts)).into();
        }
        token.set_span(span);
        filled.extend([token]);
    }
    filled
}

/// Whether this is the given word or mark.
#[allow(
    clippy::cmp_owned,
    reason = "the compiler's own `Ident` has no other comparison"
)]
pub(crate) fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word.to_string() == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

/// The group that this token is, if it has that delimiter.
pub(crate) fn group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// The tokens, without the invisible groups that `macro_rules!` puts round its fragments.
pub(crate) fn flatten(stream: TokenStream) -> Vec<TokenTree> {
    let open = |token| match group(&token, Delimiter::None) {
        Some(fragment) => flatten(fragment.stream()),
        None => vec![token],
    };
    stream.into_iter().flat_map(open).collect()
}

pub(crate) fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// What is between the quotes of a string literal, with any escapes as they were written.
pub(crate) fn text(token: &TokenTree) -> Option<String> {
    let literal = token.to_string();
    let quoted = literal.trim_start_matches('r').trim_matches('#');
    Some(quoted.strip_prefix('"')?.strip_suffix('"')?.to_owned())
}

/// The value of an integer literal, in any base and with any suffix.
pub(crate) fn integer(token: &TokenTree) -> Option<u64> {
    let literal = token.to_string().replace('_', "");
    let number = literal.split(['i', 'u']).next()?;
    let (radix, digits) = match number.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, number),
    };
    u64::from_str_radix(digits, radix).ok()
}
