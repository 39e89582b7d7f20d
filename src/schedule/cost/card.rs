//! What the cost model knows of each generation of cards. Each is described by one well-known member.

pub const WARP: f64 = 32.0;
/// In each multiprocessor, as are the next two.
const REGISTERS: f64 = 65_536.0;
/// Each issues one instruction of one warp in a cycle.
pub const SCHEDULERS: f64 = 4.0;
/// The driver keeps this much shared memory for each block.
const RESERVED_SHARED_BYTES: f64 = 1024.0;

/// In cycles, from a load to the use of its value. These differ little between generations.
pub(super) const L1_LATENCY: f64 = 35.0;
pub(super) const L2_LATENCY: f64 = 300.0;
pub(super) const MEMORY_LATENCY: f64 = 1000.0;
/// What each multiprocessor gets from L2 in a cycle: by itself, and when all are asking.
pub(super) const L2_BYTES_ALONE: f64 = 48.0;
pub(super) const L2_BYTES_TOGETHER: f64 = 24.0;
/// The card starts blocks one after another.
pub(super) const CYCLES_TO_START_A_BLOCK: f64 = 1.2;
/// For the host to start a kernel that it does not wait for.
pub(super) const LAUNCH_SECONDS: f64 = 4e-6;

#[derive(Debug)]
pub struct Card {
    pub name: &'static str,
    /// 90 for compute capability 9.0.
    pub architecture: u32,
    pub multiprocessors: f64,
    pub threads_per_multiprocessor: f64,
    pub blocks_per_multiprocessor: f64,
    /// In each multiprocessor.
    pub shared_bytes: f64,
    pub l2_bytes: f64,
    /// What a kernel that streams from memory reaches: nine tenths of the data sheet's figure.
    pub bytes_per_second: f64,
    pub cycles_per_second: f64,
    /// The operations that a multiprocessor starts in a cycle.
    pub float_lanes: f64,
    pub double_lanes: f64,
}

const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;

const T4: Card = Card {
    name: "T4",
    architecture: 75,
    multiprocessors: 40.0,
    threads_per_multiprocessor: 1024.0,
    blocks_per_multiprocessor: 16.0,
    shared_bytes: 64.0 * KIB,
    l2_bytes: 4.0 * MIB,
    bytes_per_second: 0.29e12,
    cycles_per_second: 1.59e9,
    float_lanes: 64.0,
    double_lanes: 2.0,
};

const A100: Card = Card {
    name: "A100",
    architecture: 80,
    multiprocessors: 108.0,
    threads_per_multiprocessor: 2048.0,
    blocks_per_multiprocessor: 32.0,
    shared_bytes: 164.0 * KIB,
    l2_bytes: 40.0 * MIB,
    bytes_per_second: 1.8e12,
    cycles_per_second: 1.41e9,
    float_lanes: 64.0,
    double_lanes: 32.0,
};

const A40: Card = Card {
    name: "A40",
    architecture: 86,
    multiprocessors: 84.0,
    threads_per_multiprocessor: 1536.0,
    blocks_per_multiprocessor: 16.0,
    shared_bytes: 100.0 * KIB,
    l2_bytes: 6.0 * MIB,
    bytes_per_second: 0.63e12,
    cycles_per_second: 1.74e9,
    float_lanes: 128.0,
    double_lanes: 2.0,
};

const L40S: Card = Card {
    name: "L40S",
    architecture: 89,
    multiprocessors: 142.0,
    blocks_per_multiprocessor: 24.0,
    l2_bytes: 96.0 * MIB,
    bytes_per_second: 0.78e12,
    cycles_per_second: 2.52e9,
    ..A40
};

const H100: Card = Card {
    name: "H100",
    architecture: 90,
    multiprocessors: 132.0,
    shared_bytes: 228.0 * KIB,
    l2_bytes: 50.0 * MIB,
    bytes_per_second: 3.0e12,
    cycles_per_second: 1.98e9,
    float_lanes: 128.0,
    double_lanes: 64.0,
    ..A100
};

const B200: Card = Card {
    name: "B200",
    architecture: 100,
    multiprocessors: 148.0,
    l2_bytes: 126.0 * MIB,
    bytes_per_second: 6.9e12,
    ..H100
};

const RTX_5090: Card = Card {
    name: "RTX 5090",
    architecture: 120,
    multiprocessors: 170.0,
    bytes_per_second: 1.6e12,
    cycles_per_second: 2.41e9,
    ..L40S
};

impl Card {
    /// Without an architecture, an H100.
    pub fn of(architecture: Option<u32>) -> &'static Card {
        match architecture {
            Some(..80) => &T4,
            Some(80..86) => &A100,
            Some(86..89) => &A40,
            Some(89) => &L40S,
            Some(90..100) | None => &H100,
            Some(100..110) => &B200,
            Some(110..) => &RTX_5090,
        }
    }

    /// The threads that it runs at once.
    pub fn resident_threads(&self) -> f64 {
        self.multiprocessors * self.threads_per_multiprocessor
    }

    /// The blocks that one multiprocessor runs at once. `registers` are a thread's, and `shared_bytes` a block's.
    pub fn resident_blocks(&self, threads: f64, registers: f64, shared_bytes: f64) -> f64 {
        let warps = (threads / WARP).ceil();
        // Each scheduler's registers go to whole warps, in units of 256.
        let of_warp = (WARP * registers.max(1.0) / 256.0).ceil() * 256.0;
        let by_registers = SCHEDULERS * (REGISTERS / SCHEDULERS / of_warp).floor() / warps;
        let by_shared = self.shared_bytes / (shared_bytes + RESERVED_SHARED_BYTES);
        let by_threads = self.threads_per_multiprocessor / WARP / warps;
        by_threads.min(by_registers).min(by_shared).min(self.blocks_per_multiprocessor).floor()
    }

    /// The issue slots that one operation takes, where the card has that many lanes for it.
    pub(super) fn slots(lanes: f64) -> f64 {
        SCHEDULERS * WARP / lanes
    }
}
