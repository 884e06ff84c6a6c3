//! The table from tokens to sources.
//!
//! Its slots never move, and each has a lock of its own. So dispatching an event waits only for a
//! thread that is closing that very source, and never for one that opens or closes another.
//!
//! A token is a slot's key with a generation above it. An event can be in the poller's buffer while
//! its source is dropped and the key is reused; the generation keeps it from the newcomer.

use std::io;
use std::sync::{Arc, OnceLock};

use mio::Token;
use slab::Slab;

use super::Readiness;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::{AtomicBool, Ordering};

const KEY_BITS: u32 = if usize::BITS >= 64 { 32 } else { 22 };
const KEY_MASK: usize = (1 << KEY_BITS) - 1;
/// Each page is twice as long as the one before.
const FIRST_PAGE_LEN: usize = 8;
const PAGES: usize = (KEY_BITS - FIRST_PAGE_LEN.ilog2()) as usize;
/// What the pages hold. No key reaches the top two, with which the poller's own tokens end.
const KEY_LIMIT: usize = KEY_MASK - (FIRST_PAGE_LEN - 1);

type Slot = Mutex<Option<(Token, Arc<Readiness>)>>;

#[derive(Default)]
pub(super) struct Sources {
    pages: [OnceLock<Box<[Slot]>>; PAGES],
    keys: Mutex<Keys>,
    /// Whether any key is taken. Written under the lock of `keys`.
    has_any: AtomicBool,
}

#[derive(Default)]
struct Keys {
    taken: Slab<()>,
    generation: usize,
}

impl Sources {
    #[inline]
    pub(super) fn has_any(&self) -> bool {
        // Relaxed: it guards no data, and the kernel keeps an event until some later poll.
        self.has_any.load(Ordering::Relaxed)
    }

    pub(super) fn insert(&self, readiness: Arc<Readiness>) -> io::Result<Token> {
        let token = self.take_key()?;
        let (page, index) = place_of(token);
        let new_page = || {
            (0..FIRST_PAGE_LEN << page)
                .map(|_| Slot::default())
                .collect()
        };
        *self.pages[page].get_or_init(new_page)[index].lock() = Some((token, readiness));
        Ok(token)
    }

    /// Runs `visit` on the source that `token` names, if it is still there.
    #[inline]
    pub(super) fn visit(&self, token: Token, visit: impl FnOnce(&Readiness)) {
        let Some(slot) = self.slot(token) else { return };
        match &*slot.lock() {
            Some((current, readiness)) if *current == token => visit(readiness),
            _ => {}
        }
    }

    pub(super) fn remove(&self, token: Token) -> Option<Arc<Readiness>> {
        let entry = self.slot(token)?.lock().take_if(|entry| entry.0 == token);
        entry.map(|entry| self.give_key_back(entry))
    }

    /// Removes every source. Nothing may be inserted meanwhile.
    pub(super) fn drain(&self) -> impl Iterator<Item = Arc<Readiness>> {
        let slots = self.pages.iter().filter_map(OnceLock::get).flatten();
        let entries = slots.filter_map(|slot| slot.lock().take());
        entries.map(|entry| self.give_key_back(entry))
    }

    #[inline]
    fn slot(&self, token: Token) -> Option<&Slot> {
        let is_source = token.0 & KEY_MASK < KEY_LIMIT;
        let (page, index) = is_source.then(|| place_of(token))?;
        self.pages[page].get()?.get(index)
    }

    fn take_key(&self) -> io::Result<Token> {
        let mut keys = self.keys.lock();
        if keys.taken.len() >= KEY_LIMIT {
            return Err(io::Error::other(
                "too many I/O resources on one runtime; close some, or use a second runtime",
            ));
        }
        keys.generation = keys.generation.wrapping_add(1);
        self.has_any.store(true, Ordering::Relaxed);
        Ok(Token((keys.generation << KEY_BITS) | keys.taken.insert(())))
    }

    fn give_key_back(&self, (token, readiness): (Token, Arc<Readiness>)) -> Arc<Readiness> {
        let mut keys = self.keys.lock();
        keys.taken.remove(token.0 & KEY_MASK);
        self.has_any
            .store(!keys.taken.is_empty(), Ordering::Relaxed);
        readiness
    }
}

/// The page of a token's slot, and its index there.
#[inline]
fn place_of(token: Token) -> (usize, usize) {
    let shifted = (token.0 & KEY_MASK) + FIRST_PAGE_LEN;
    let page = (shifted / FIRST_PAGE_LEN).ilog2() as usize;
    (page, shifted - (FIRST_PAGE_LEN << page))
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    fn insert(sources: &Sources) -> (Token, Arc<Readiness>) {
        let readiness = Arc::new(Readiness::new(0));
        (sources.insert(readiness.clone()).unwrap(), readiness)
    }

    fn find(sources: &Sources, token: Token) -> Option<*const Readiness> {
        let mut found = None;
        sources.visit(token, |readiness| found = Some(&raw const *readiness));
        found
    }

    #[test]
    fn a_stale_token_misses_the_source_that_reuses_its_key() {
        let sources = Sources::default();
        let (stale, _) = insert(&sources);
        assert!(sources.remove(stale).is_some());
        let (fresh, _) = insert(&sources);

        assert_eq!(stale.0 & KEY_MASK, fresh.0 & KEY_MASK);
        assert!(find(&sources, stale).is_none());
        assert!(sources.remove(stale).is_none());
        assert!(find(&sources, fresh).is_some());
    }

    #[test]
    fn each_token_finds_its_own_source_while_keys_are_being_handed_out() {
        let sources = Sources::default();
        let all: Vec<_> = (0..1000).map(|_| insert(&sources)).collect();
        let opening_a_socket = sources.keys.lock();
        for (token, readiness) in &all {
            assert_eq!(find(&sources, *token), Some(Arc::as_ptr(readiness)));
        }
        drop(opening_a_socket);
        assert_eq!(sources.drain().count(), all.len());
        assert!(!sources.has_any());
    }

    #[test]
    fn the_last_key_has_a_slot_and_the_pollers_tokens_have_none() {
        let last_page = PAGES - 1;
        let last_place = (last_page, (FIRST_PAGE_LEN << last_page) - 1);
        assert_eq!(place_of(Token(KEY_LIMIT - 1)), last_place);

        let sources = Sources::default();
        insert(&sources);
        assert!(sources.slot(Token(usize::MAX)).is_none());
        assert!(sources.slot(Token(usize::MAX - 1)).is_none());
    }
}

#[cfg(all(test, fusee_loom))]
mod models {
    use super::super::flag;
    use super::*;

    #[test]
    fn an_event_in_flight_never_reaches_the_heir_of_its_key() {
        loom::model(|| {
            let sources = Arc::new(Sources::default());
            let old = sources.insert(Arc::new(Readiness::new(0))).unwrap();
            let poller = loom::thread::spawn({
                let sources = sources.clone();
                move || sources.visit(old, |found| found.record(flag::READABLE, &mut Vec::new()))
            });
            sources.remove(old).unwrap();
            let heir = Arc::new(Readiness::new(0));
            sources.insert(heir.clone()).unwrap();
            poller.join().unwrap();
            assert_eq!(heir.snapshot().flags(), 0);
        });
    }
}
