//! What a worker keeps of the tasks that it frees, for the ones that it spawns.

use std::alloc::Layout;
use std::cell::RefCell;

use crate::engine::scheduler::shared::SharedRef;
use crate::engine::task::{Block, BlockCache};

const MOST_REFERENCES: usize = 1024;

pub(crate) struct Spares {
    own: SharedRef,
    /// Clones of `own`, which pass from task to task without being counted.
    references: RefCell<Vec<SharedRef>>,
    blocks: RefCell<Box<BlockCache>>,
}

impl Spares {
    pub(super) fn new(own: SharedRef) -> Self {
        Self {
            own,
            references: RefCell::default(),
            blocks: RefCell::default(),
        }
    }

    #[inline]
    pub(crate) fn take_reference(&self) -> SharedRef {
        let spare = self.references.borrow_mut().pop();
        spare.unwrap_or_else(|| self.own.clone())
    }

    #[inline]
    pub(crate) fn take_block(&self, layout: Layout) -> Option<Block> {
        self.blocks.borrow_mut().take(layout)
    }

    #[inline]
    pub(crate) fn keep(&self, reference: SharedRef, block: Block) {
        self.blocks.borrow_mut().keep(block);
        // Any other is dropped last, with nothing borrowed, since it may take a runtime's hooks along.
        let mut references = self.references.borrow_mut();
        if references.len() < MOST_REFERENCES && self.own.shares_count_with(&reference) {
            references.push(reference);
        }
    }
}
