//! Pools of even size that overlap little. Stored designs depend on every draw and constant here.
//!
//! A plan is a list of each item's pools, one item after another.

use sc_design::Layout;

use crate::Result;
use crate::error::require;
use crate::kernels::stream::{Purpose, Stream};

/// With more pools or transfers than these, overlaps are left to chance, which makes few.
const MOST_POOLS: usize = 4096;
const MOST_TRANSFERS: usize = 200_000;
/// The trades that are tried for each transfer, and the most in all.
const TRADES: usize = 150;
const MOST_TRADES: usize = 2_000_000;

pub(super) fn check(layout: &Layout, splits: usize) -> Result<()> {
    let blocks =
        (0..layout.columns().count()).flat_map(|block| layout.base().columns()[block].entries());
    let mut needs = blocks
        .map(|(row, weight)| (weight * splits as f64).ceil() as usize <= layout.rows().size(row));
    require(splits > 0 && needs.all(|fits| fits), || {
        format!(
            "{} tests are too few to split each item {splits} ways on this design",
            layout.m()
        )
    })
}

/// Deals each row block's pools out like cards, so that their sizes differ by at most 1.
fn dealt(layout: &Layout, splits: usize, stream: &mut Stream) -> Vec<u32> {
    let mut decks = vec![Vec::<u32>::new(); layout.rows().count()];
    let mut plan = Vec::with_capacity(layout.n() * splits);
    for (block, column) in layout.base().columns().iter().enumerate() {
        let (items, entries) = (
            layout.columns().size(block),
            Vec::from_iter(column.entries()),
        );
        for item in 0..items {
            // The splits lie at even steps through the column's weights, from a start that moves with the item.
            let (first, mut entry, mut reached) = (plan.len(), 0, entries[0].1);
            for split in 0..splits {
                let place = (split as f64 + (item as f64 + 0.5) / items as f64) / splits as f64;
                while place > reached && entry + 1 < entries.len() {
                    entry += 1;
                    reached += entries[entry].1;
                }
                let (pools, deck) = (
                    layout.rows().range(entries[entry].0),
                    &mut decks[entries[entry].0],
                );
                if deck.is_empty() {
                    deck.extend(
                        stream
                            .choose(pools.len(), pools.len())
                            .iter()
                            .map(|pool| pool + pools.start as u32),
                    );
                }
                let fresh = deck.iter().rposition(|pool| !plan[first..].contains(pool));
                plan.push(deck.swap_remove(fresh.unwrap_or(0)));
            }
        }
    }
    plan
}

/// Rows, columns and diagonals: each split has a share of the pools, among which the digits of an item's
/// number pick one by a polynomial. With a prime number of pools in a share, few items meet twice.
fn grid(n: usize, m: usize, splits: usize) -> Vec<u32> {
    let (side, mut plan) = (m / splits, Vec::with_capacity(n * splits));
    for item in 0..n {
        for split in 0..splits {
            let (mut rest, mut power, mut pool) = (item, 1, 0);
            while rest > 0 && side > 1 {
                (pool, power, rest) = (
                    (pool + rest % side * power) % side,
                    power * split % side,
                    rest / side,
                );
            }
            plan.push((split * side + pool) as u32);
        }
    }
    plan
}

/// How many items each two pools share.
struct Overlaps {
    m: usize,
    counts: Vec<u32>,
    /// The pairs of items that share a pair of pools.
    excess: u64,
}

impl Overlaps {
    fn of(plan: &[u32], m: usize, splits: usize) -> Self {
        let mut overlaps = Self {
            m,
            counts: vec![0; m * m],
            excess: 0,
        };
        for pools in plan.chunks(splits) {
            (1..splits).for_each(|split| overlaps.add(pools[split], &pools[..split]));
        }
        overlaps
    }

    fn place(&self, [a, b]: [u32; 2]) -> usize {
        a.min(b) as usize * self.m + a.max(b) as usize
    }

    fn add(&mut self, pool: u32, others: &[u32]) {
        for &other in others.iter().filter(|&&other| other != pool) {
            let place = self.place([pool, other]);
            self.excess += u64::from(self.counts[place]);
            self.counts[place] += 1;
        }
    }

    fn remove(&mut self, pool: u32, others: &[u32]) {
        for &other in others.iter().filter(|&&other| other != pool) {
            let place = self.place([pool, other]);
            self.counts[place] -= 1;
            self.excess -= u64::from(self.counts[place]);
        }
    }

    /// Has two transfers change pools.
    fn trade(&mut self, plan: &mut [u32], splits: usize, transfers: [usize; 2]) {
        let own = |transfer: usize| transfer / splits * splits..(transfer / splits + 1) * splits;
        transfers
            .iter()
            .for_each(|&transfer| self.remove(plan[transfer], &plan[own(transfer)]));
        plan.swap(transfers[0], transfers[1]);
        transfers
            .iter()
            .for_each(|&transfer| self.add(plan[transfer], &plan[own(transfer)]));
    }
}

/// Trades pools between items wherever that adds no overlap. Returns the overlap that is left.
fn untangle(plan: &mut [u32], layout: &Layout, splits: usize, stream: &mut Stream) -> u64 {
    let mut overlaps = Overlaps::of(plan, layout.m(), splits);
    let blocks = Vec::from_iter(
        (0..layout.rows().count()).flat_map(|row| vec![row; layout.rows().size(row)]),
    );
    for attempt in 0..(TRADES * plan.len()).min(MOST_TRADES) {
        let (own, before) = (attempt % plan.len(), overlaps.excess);
        let pools = |transfer: usize| &plan[transfer / splits * splits..][..splits];
        if before == 0 {
            break;
        } else if pools(own)
            .iter()
            .all(|&pool| overlaps.counts[overlaps.place([pool, plan[own]])] < 2)
        {
            continue;
        }
        let other = stream.below(plan.len());
        if blocks[plan[own] as usize] == blocks[plan[other] as usize]
            && !pools(own).contains(&plan[other])
            && !pools(other).contains(&plan[own])
        {
            overlaps.trade(plan, splits, [own, other]);
            if overlaps.excess > before {
                overlaps.trade(plan, splits, [own, other]);
            }
        }
    }
    overlaps.excess
}

/// The pools of each item, in block order.
pub(super) fn draw(layout: &Layout, splits: usize, seed: u64) -> Vec<u32> {
    let (m, n, stream) = (
        layout.m(),
        layout.n(),
        &mut Stream::new(seed, Purpose::Plan, 0),
    );
    let mut plan = dealt(layout, splits, stream);
    if m > MOST_POOLS || plan.len() > MOST_TRANSFERS {
        return plan;
    }
    let excess = untangle(&mut plan, layout, splits, stream);
    if excess > 0 && layout.base().is_iid() && m.is_multiple_of(splits) {
        let mut grid = grid(n, m, splits);
        if untangle(&mut grid, layout, splits, stream) < excess {
            return grid;
        }
    }
    plan
}
