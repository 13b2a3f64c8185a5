//! A counted B+ tree of members' numbers, ordered by an integer key.
//!
//! The caller orders the members that share a key, so a name is stored once however many trees
//! it orders. No ordered-map crate offers that together with ranks and its own size in bytes.

mod span;

pub use span::Span;

use super::ledger::Ledger;
use super::members::Id;
use super::record::NEVER;
use crate::structures::memory::Defragmenter;
use crate::structures::simd::prefetch;
use arrayvec::ArrayVec;
use std::cmp::Ordering;
use std::{iter, mem};

/// The most entries in a leaf, or children in a branch. Tests get deep trees from few members.
const MAX_WIDTH: usize = if cfg!(test) { 16 } else { 128 };
const MIN_WIDTH: usize = MAX_WIDTH / 4;

/// The most keys that are prefetched together.
pub const LOOKAHEAD: usize = 16;

pub trait Key: Copy + Ord {}
impl Key for u32 {}
impl Key for u64 {}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry<K: Key> {
    pub key: K,
    pub id: Id,
}

/// How a member stands to the one that is sought, when their keys are equal.
pub trait Tie: Fn(Id) -> Ordering + Copy {}
impl<F: Fn(Id) -> Ordering + Copy> Tie for F {}

/// Gives a member's deadline, or a later time.
pub trait Deadlines: Fn(Id) -> u64 + Copy {}
impl<F: Fn(Id) -> u64 + Copy> Deadlines for F {}

/// For where it is not worth looking deadlines up.
pub fn undated(_: Id) -> u64 {
    NEVER
}

pub struct Tree<K: Key> {
    root: Node<K>,
    ledger: Ledger,
}

enum Node<K: Key> {
    Leaf(Vec<Entry<K>>),
    Branch(Vec<Child<K>>),
}

/// A node that is not empty, and a summary of it.
pub struct Child<K: Key> {
    first: Entry<K>,
    last_key: K,
    len: u32,
    /// All its members have expired by then. A removal leaves this as it is; a split tightens it.
    horizon: u64,
    node: Node<K>,
}

/// The place of a change to a leaf, and what the change means for the summaries above it.
#[derive(Clone, Copy)]
struct Edit<K, T, D> {
    key: K,
    tie: T,
    growth: i32,
    horizon: u64,
    deadlines: D,
}

impl<K: Key> Default for Tree<K> {
    fn default() -> Self {
        Self { root: Node::Leaf(Vec::new()), ledger: Ledger::default() }
    }
}

impl<K: Key> Clone for Tree<K> {
    fn clone(&self) -> Self {
        let mut ledger = Ledger::default();
        Self { root: self.root.copy(&mut ledger), ledger }
    }
}

impl<K: Key> Tree<K> {
    pub fn heap_bytes(&self) -> usize {
        self.ledger.bytes
    }

    pub fn find(&self, key: K, tie: impl Tie) -> Option<Id> {
        let mut node = &self.root;
        loop {
            match node {
                Node::Branch(children) => node = &children[child_for(children, key, tie)].node,
                Node::Leaf(entries) => {
                    let entry = *entries[..place_after(entries, key, tie)].last()?;
                    return ({ entry.key } == key && tie(entry.id).is_eq()).then_some(entry.id);
                }
            }
        }
    }

    /// Starts loading the leaves of `keys`. They go down a level at a time, so that their cache
    /// misses overlap.
    pub fn prefetch(&self, keys: impl Iterator<Item = K>) {
        let mut paths: ArrayVec<_, LOOKAHEAD> = keys.map(|key| (key, &self.root)).collect();
        while !paths.is_empty() {
            paths.retain(|(key, node)| match node {
                Node::Branch(children) => {
                    let after = count_while(children, |child| { child.first.key } <= *key);
                    *node = &children[after.saturating_sub(1)].node;
                    true
                }
                Node::Leaf(entries) => {
                    prefetch_all(entries);
                    false
                }
            });
        }
    }

    pub fn insert(&mut self, key: K, tie: impl Tie, id: Id, deadlines: impl Deadlines) {
        let edit = Edit { key, tie, growth: 1, horizon: deadlines(id), deadlines };
        self.edit(edit, |leaf, after, ledger| ledger.insert(leaf, after, Entry { key, id }));
    }

    /// The entry must be there.
    pub fn remove(&mut self, key: K, tie: impl Tie) {
        let edit = Edit { key, tie, growth: -1, horizon: 0, deadlines: undated };
        self.edit(edit, |leaf, after, ledger| _ = ledger.remove(leaf, after - 1));
    }

    /// The entry must be there, and its new number must not change its place.
    pub fn renumber(&mut self, key: K, tie: impl Tie, id: Id) {
        let edit = Edit { key, tie, growth: 0, horizon: 0, deadlines: undated };
        self.edit(edit, |leaf, after, _| leaf[after - 1].id = id);
    }

    fn edit(&mut self, edit: Edit<K, impl Tie, impl Deadlines>, change: impl Change<K>) {
        let Self { root, ledger } = self;
        root.edit(edit, change, ledger);
        if root.width() > MAX_WIDTH {
            let (mut children, only) = (Vec::new(), mem::replace(root, Node::Leaf(Vec::new())));
            ledger.insert(&mut children, 0, Child::new(only, NEVER));
            split(&mut children, 0, edit.deadlines, ledger);
            *root = Node::Branch(children);
        } else if let Node::Branch(children) = root
            && children.len() == 1
        {
            *root = ledger.remove(children, 0).node;
        }
    }

    /// The number of entries whose keys are below `key`.
    pub fn rank(&self, key: K) -> usize {
        let (mut node, mut rank) = (&self.root, 0);
        loop {
            match node {
                Node::Leaf(entries) => {
                    return rank + entries.partition_point(|entry| { entry.key } < key);
                }
                Node::Branch(children) => {
                    let below = children.partition_point(|child| child.last_key < key);
                    rank += total_len(&children[..below]);
                    let Some(child) = children.get(below) else { return rank };
                    node = &child.node;
                }
            }
        }
    }

    /// The entries in order, from the first whose key is at least `key`.
    pub fn entries_from(&self, key: K) -> impl Iterator<Item = Entry<K>> {
        let mut rank = self.rank(key);
        let leaves = iter::from_fn(move || {
            self.root.rest_of_leaf(rank).inspect(|entries| rank += entries.len())
        });
        leaves.flatten().copied()
    }

    pub fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        self.root.defragment(defragmenter);
    }
}

/// Changes a leaf, given the place after the entry that was sought.
trait Change<K: Key>: FnOnce(&mut Vec<Entry<K>>, usize, &mut Ledger) {}
impl<K: Key, F: FnOnce(&mut Vec<Entry<K>>, usize, &mut Ledger)> Change<K> for F {}

impl<K: Key> Node<K> {
    fn width(&self) -> usize {
        match self {
            Self::Leaf(entries) => entries.len(),
            Self::Branch(children) => children.len(),
        }
    }

    /// The first entry and the last key.
    #[inline]
    fn ends(&self) -> (Entry<K>, K) {
        match self {
            Self::Leaf(entries) => (entries[0], entries[entries.len() - 1].key),
            Self::Branch(children) => (children[0].first, children[children.len() - 1].last_key),
        }
    }

    fn edit(
        &mut self,
        edit: Edit<K, impl Tie, impl Deadlines>,
        change: impl Change<K>,
        ledger: &mut Ledger,
    ) {
        match self {
            Self::Leaf(entries) => {
                let after = place_after(entries, edit.key, edit.tie);
                change(entries, after, ledger);
            }
            Self::Branch(children) => {
                let mut index = child_for(children, edit.key, edit.tie);
                let child = &mut children[index];
                child.node.edit(edit, change, ledger);
                child.len = child.len.wrapping_add_signed(edit.growth);
                child.horizon = child.horizon.max(edit.horizon);
                (child.first, child.last_key) = child.node.ends();
                if child.node.width() < MIN_WIDTH {
                    index = index.saturating_sub(1);
                    merge(children, index, ledger);
                }
                if children[index].node.width() > MAX_WIDTH {
                    split(children, index, edit.deadlines, ledger);
                }
            }
        }
    }

    /// The entry of this rank and those that follow it in its leaf.
    fn rest_of_leaf(&self, mut rank: usize) -> Option<&[Entry<K>]> {
        match self {
            Self::Leaf(entries) => entries.get(rank..).filter(|rest| !rest.is_empty()),
            Self::Branch(children) => {
                for child in children {
                    match rank.checked_sub(child.len as usize) {
                        Some(beyond) => rank = beyond,
                        None => return child.node.rest_of_leaf(rank),
                    }
                }
                None
            }
        }
    }

    fn copy(&self, ledger: &mut Ledger) -> Self {
        match self {
            Self::Leaf(entries) => Self::Leaf(ledger.copy(entries, |entry, _| *entry)),
            Self::Branch(children) => {
                Self::Branch(ledger.copy(children, |child, ledger| Child {
                    node: child.node.copy(ledger),
                    ..*child
                }))
            }
        }
    }

    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        match self {
            Self::Leaf(entries) => defragmenter.relocate(entries),
            Self::Branch(children) => {
                defragmenter.relocate(children);
                children.iter_mut().for_each(|child| child.node.defragment(defragmenter));
            }
        }
    }
}

impl<K: Key> Child<K> {
    fn new(node: Node<K>, horizon: u64) -> Self {
        let (first, last_key) = node.ends();
        let len = match &node {
            Node::Leaf(entries) => entries.len(),
            Node::Branch(children) => total_len(children),
        };
        Self { first, last_key, len: len as u32, horizon, node }
    }

    fn tighten_horizon(&mut self, deadlines: impl Deadlines) {
        let latest = match &self.node {
            Node::Leaf(entries) => entries.iter().map(|entry| deadlines(entry.id)).max(),
            Node::Branch(children) => children.iter().map(|child| child.horizon).max(),
        };
        self.horizon = self.horizon.min(latest.unwrap_or(0));
    }
}

fn total_len<K: Key>(children: &[Child<K>]) -> usize {
    children.iter().map(|child| child.len as usize).sum()
}

fn split<K: Key>(
    children: &mut Vec<Child<K>>,
    index: usize,
    deadlines: impl Deadlines,
    ledger: &mut Ledger,
) {
    let left = &mut children[index];
    let half = match &mut left.node {
        Node::Leaf(entries) => Node::Leaf(ledger.split(entries)),
        Node::Branch(children) => Node::Branch(ledger.split(children)),
    };
    let mut right = Child::new(half, left.horizon);
    (left.len, left.last_key) = (left.len - right.len, left.node.ends().1);
    left.tighten_horizon(deadlines);
    right.tighten_horizon(deadlines);
    ledger.insert(children, index + 1, right);
}

/// Joins the child at `index` and the next.
fn merge<K: Key>(children: &mut Vec<Child<K>>, index: usize, ledger: &mut Ledger) {
    let right = ledger.remove(children, index + 1);
    let left = &mut children[index];
    (left.len, left.last_key) = (left.len + right.len, right.last_key);
    left.horizon = left.horizon.max(right.horizon);
    match (&mut left.node, right.node) {
        (Node::Leaf(entries), Node::Leaf(more)) => ledger.append(entries, more),
        (Node::Branch(children), Node::Branch(more)) => ledger.append(children, more),
        _ => unreachable!("all leaves are equally deep"),
    }
}

/// How many `items` come before the entry that is sought, or are it.
#[inline]
fn count_through<T, K: Key>(
    items: &[T],
    entry: impl Fn(&T) -> Entry<K>,
    key: K,
    tie: impl Tie,
) -> usize {
    // Keys alone come first, as that search needs no branches.
    let below = count_while(items, |item| { entry(item).key } < key);
    let through = |item: &T| { entry(item).key } == key && tie(entry(item).id).is_le();
    match &items[below..] {
        [first, ..] if !through(first) => below,
        [_, second, ..] if !through(second) => below + 1,
        rest => below + rest.partition_point(through),
    }
}

/// As `partition_point`, but it looks at three items at a time, and so waits for half as many loads.
#[inline(always)]
fn count_while<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let (mut count, mut len) = (0, items.len());
    while len > 3 {
        let (quarter, rest) = (len / 4, &items[count..][..len]);
        let is_before = |quarters: usize| usize::from(is_before(&rest[quarters * quarter - 1]));
        (count, len) =
            (count + quarter * (is_before(1) + is_before(2) + is_before(3)), len - 3 * quarter);
    }
    count + items[count..][..len].iter().filter(|item| is_before(item)).count()
}

#[inline]
fn child_for<K: Key>(children: &[Child<K>], key: K, tie: impl Tie) -> usize {
    count_through(children, |child| child.first, key, tie).saturating_sub(1)
}

#[inline]
fn place_after<K: Key>(entries: &[Entry<K>], key: K, tie: impl Tie) -> usize {
    prefetch_all(entries);
    count_through(entries, |entry| *entry, key, tie)
}

/// A binary search would otherwise wait for one cache line after another.
#[inline]
fn prefetch_all<T>(items: &[T]) {
    (0..items.len()).step_by(64 / size_of::<T>()).for_each(|index| prefetch(items, index));
}
