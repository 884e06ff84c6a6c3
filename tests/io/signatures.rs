//! What programs need of the types, beyond their names. It is checked by compiling.

use std::pin::Pin;

use fusee::io::{AsyncBufRead, AsyncWrite};

use crate::*;

fn sendable<F: Future + Send>(future: F) -> F {
    future
}

/// With the extension traits as bounds, only a named future is known to be `Send`.
fn relay_a_line(
    mut from: impl AsyncBufReadExt + Unpin + Send,
    mut to: impl AsyncWriteExt + Unpin + Send,
) -> impl Future<Output = io::Result<()>> {
    sendable(async move {
        let mut line = String::new();
        from.read_line(&mut line).await?;
        to.write_all(line.as_bytes()).await
    })
}

#[test]
fn generic_code_can_send_the_futures_of_trait_objects() {
    let mut copy = Vec::new();
    let from: Pin<Box<dyn AsyncBufRead + Send>> = Box::pin(&b"a\nb"[..]);
    let to: &mut (dyn AsyncWrite + Send + Unpin) = &mut copy;
    finish(relay_a_line(from, to)).unwrap();
    assert_eq!(copy, b"a\n");
}
