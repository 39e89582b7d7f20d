//! What a kernel does, in the units that decide its time.

use std::ops::{Add, Mul};

use super::card::{self, Card, WARP};
use super::case::Case;
use crate::schedule::model::Bottleneck;

/// What nvcc gives a thread of an ordinary kernel.
const USUAL_REGISTERS: f64 = 32.0;
/// Between two instructions of one thread, since most need the result of the one before.
const CYCLES_AN_INSTRUCTION: f64 = 4.5;
pub(super) const LINE_BYTES: f64 = 128.0;

/// What one thread spends. Its warp makes each access for all its threads at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// In issue slots. An operation for which the card has few lanes takes several.
    pub instructions: f64,
    /// The warp's cycles in L1 or shared memory: one for each line that an access touches.
    pub transactions: f64,
    /// What the warp moves between L1 and L2.
    pub cache_bytes: f64,
    /// In which it waits: for memory, and for other threads.
    pub cycles: f64,
}

impl Effort {
    pub fn instructions(count: f64) -> Effort {
        Effort { instructions: count, ..Effort::default() }
    }

    pub fn barrier() -> Effort {
        Effort { cycles: card::L1_LATENCY, ..Effort::instructions(2.0) }
    }

    /// Of one word each, with several on their way at once.
    pub fn shared_accesses(count: f64) -> Effort {
        Effort { transactions: count, ..Effort::instructions(count) }
    }

    /// Each needs the result of the one before, and comes with an operation on it.
    pub fn shuffles(count: f64) -> Effort {
        Effort { transactions: 2.0, cycles: card::L1_LATENCY, ..Effort::instructions(8.0) } * count
    }

    /// To memory, all on their way at once.
    pub fn coalesced_accesses(count: f64, bytes_each: f64) -> Effort {
        let cache_bytes = count * bytes_each * WARP;
        let transactions = (cache_bytes / LINE_BYTES).max(count);
        Effort { instructions: 2.0 * count, transactions, cache_bytes, cycles: card::MEMORY_LATENCY }
    }

    /// Of an atomic operation, a fence or a flag, through L2.
    pub fn round_trip() -> Effort {
        Effort { instructions: 2.0, transactions: 1.0, cache_bytes: 32.0, cycles: 2.0 * card::L2_LATENCY }
    }

    /// The cycles that it takes a thread that has the card to itself.
    pub fn duration(&self) -> f64 {
        self.cycles + CYCLES_AN_INSTRUCTION * self.instructions + self.transactions
    }
}

impl Add for Effort {
    type Output = Effort;

    fn add(self, other: Effort) -> Effort {
        Effort {
            instructions: self.instructions + other.instructions,
            transactions: self.transactions + other.transactions,
            cache_bytes: self.cache_bytes + other.cache_bytes,
            cycles: self.cycles + other.cycles,
        }
    }
}

impl Mul<f64> for Effort {
    type Output = Effort;

    fn mul(self, times: f64) -> Effort {
        Effort {
            instructions: self.instructions * times,
            transactions: self.transactions * times,
            cache_bytes: self.cache_bytes * times,
            cycles: self.cycles * times,
        }
    }
}

/// All that a pattern would do for a nest. With several launches, the other figures are those of one.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub launches: f64,
    pub blocks: f64,
    /// In a block, idle ones too.
    pub threads: f64,
    /// Of a thread.
    pub registers: f64,
    /// A thread's chains of instructions that do not wait for each other.
    pub chains: f64,
    /// Of a block.
    pub shared_bytes: f64,
    pub each_thread: Effort,
    /// What crosses the memory bus.
    pub memory_bytes: f64,
    /// The critical path from block to block.
    pub chain_cycles: f64,
    /// What follows when all else has ended.
    pub tail_cycles: f64,
    /// By so much a block keeps its place for longer than its average thread runs.
    pub idle_part: f64,
}

/// A time, and what takes most of it.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub seconds: f64,
    pub bottleneck: Bottleneck,
}

impl Work {
    /// One launch of one thread, which as yet does nothing.
    pub fn new(case: &Case) -> Work {
        Work {
            launches: 1.0,
            blocks: 1.0,
            threads: 1.0,
            registers: USUAL_REGISTERS,
            chains: 1.0,
            shared_bytes: 0.0,
            each_thread: Effort::default(),
            memory_bytes: case.footprint(),
            chain_cycles: 0.0,
            tail_cycles: 0.0,
            idle_part: 0.0,
        }
    }

    pub fn time(&self, card: &Card) -> Time {
        let Work { launches, blocks, threads, each_thread, memory_bytes, .. } = *self;
        let blocks_in_turn = (blocks / card.multiprocessors).ceil();
        let waves = blocks_in_turn / card.resident_blocks(threads, self.registers, self.shared_bytes).max(1.0);
        // Of the busiest multiprocessor.
        let warps = blocks_in_turn * (threads / WARP).ceil();
        let busy = (blocks / card.multiprocessors).min(1.0);
        let l2_rate = (card::L2_BYTES_TOGETHER / busy).min(card::L2_BYTES_ALONE);
        let from_memory = if memory_bytes > card.l2_bytes / 2.0 { memory_bytes } else { 0.0 };
        let starting = blocks * card::CYCLES_TO_START_A_BLOCK;
        let rates = [
            (from_memory / card.bytes_per_second * card.cycles_per_second, Bottleneck::Memory),
            (warps * each_thread.instructions / card::SCHEDULERS, Bottleneck::Arithmetic),
            (warps * each_thread.transactions.max(each_thread.cache_bytes / l2_rate), Bottleneck::Caches),
            (starting, Bottleneck::Blocks),
        ];
        let (throughput, unit) = rates.into_iter().fold(rates[0], |most, it| if it.0 > most.0 { it } else { most });
        let dependent = Effort { instructions: each_thread.instructions / self.chains, ..each_thread };
        // Blocks start at an uneven pace, which tells before their rate is the limit.
        let starts = starting / throughput.max(1.0);
        let throughput = throughput * (1.0 + starts * starts * starts * starts).sqrt().sqrt();
        let latency = waves.max(1.0) * dependent.duration() + self.chain_cycles;
        // Waiting and working overlap, but not perfectly.
        let cycles = (throughput * throughput + latency * latency).sqrt() * (1.0 + self.idle_part) + self.tail_cycles;
        let running = cycles / card.cycles_per_second;
        let bottleneck = match () {
            _ if running < card::LAUNCH_SECONDS => Bottleneck::Launches,
            _ if latency > throughput => Bottleneck::Latency,
            _ => unit,
        };
        Time { seconds: launches * (card::LAUNCH_SECONDS + running), bottleneck }
    }
}

impl Time {
    pub const NONE: Time = Time { seconds: 0.0, bottleneck: Bottleneck::Launches };

    pub fn least(times: impl Iterator<Item = Time>) -> Time {
        times.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap_or(Time::NONE)
    }

    /// Of one kernel, in the time that its launch takes.
    pub fn in_launches(self) -> f64 {
        self.seconds / card::LAUNCH_SECONDS - 1.0
    }
}

impl Mul<f64> for Time {
    type Output = Time;

    fn mul(self, times: f64) -> Time {
        Time { seconds: self.seconds * times, ..self }
    }
}

/// One after the other.
impl Add for Time {
    type Output = Time;

    fn add(self, other: Time) -> Time {
        let longer = if other.seconds > self.seconds { other } else { self };
        Time { seconds: self.seconds + other.seconds, ..longer }
    }
}
