//! The table from tokens to sources.
//!
//! A token is a slab key with a generation above it. An event can be in the poller's buffer while
//! its source is dropped and the key is reused; the generation keeps it from the newcomer.

use std::io;
use std::sync::Arc;

use mio::Token;
use slab::Slab;

use super::Readiness;

const KEY_BITS: u32 = if usize::BITS >= 64 { 32 } else { 22 };
const KEY_MASK: usize = (1 << KEY_BITS) - 1;
/// The two highest keys stay unused, so that no generation can spell the poller's own tokens.
const KEY_LIMIT: usize = KEY_MASK - 1;

#[derive(Default)]
pub(super) struct Sources {
    entries: Slab<(Token, Arc<Readiness>)>,
    generation: usize,
}

impl Sources {
    pub(super) fn insert(&mut self, readiness: Arc<Readiness>) -> io::Result<Token> {
        let entry = self.entries.vacant_entry();
        if entry.key() >= KEY_LIMIT {
            return Err(io::Error::other(
                "too many I/O resources on one runtime; close some, or use a second runtime",
            ));
        }
        self.generation = self.generation.wrapping_add(1);
        let token = Token((self.generation << KEY_BITS) | entry.key());
        entry.insert((token, readiness));
        Ok(token)
    }

    #[inline]
    pub(super) fn get(&self, token: Token) -> Option<&Readiness> {
        let (current, readiness) = self.entries.get(token.0 & KEY_MASK)?;
        (*current == token).then_some(readiness)
    }

    pub(super) fn remove(&mut self, token: Token) -> Option<Arc<Readiness>> {
        self.get(token)?;
        Some(self.entries.remove(token.0 & KEY_MASK).1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn into_readiness(self) -> impl Iterator<Item = Arc<Readiness>> {
        self.entries.into_iter().map(|(_key, entry)| entry.1)
    }
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    fn insert(sources: &mut Sources) -> Token {
        sources.insert(Arc::new(Readiness::new(0))).unwrap()
    }

    #[test]
    fn a_stale_token_misses_the_source_that_reuses_its_key() {
        let mut sources = Sources::default();
        let stale = insert(&mut sources);
        assert!(sources.remove(stale).is_some());
        let fresh = insert(&mut sources);

        assert_eq!(stale.0 & KEY_MASK, fresh.0 & KEY_MASK);
        assert!(sources.get(stale).is_none());
        assert!(sources.remove(stale).is_none());
        assert!(sources.get(fresh).is_some());
    }

    #[test]
    fn the_pollers_tokens_name_no_source() {
        let mut sources = Sources {
            generation: usize::MAX - 1,
            ..Sources::default()
        };
        insert(&mut sources);
        assert!(sources.get(Token(usize::MAX)).is_none());
        assert!(sources.get(Token(usize::MAX - 1)).is_none());
    }
}
