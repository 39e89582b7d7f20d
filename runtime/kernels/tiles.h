// Blocks that work on a tile of two loops, as for a matrix product. The loop inside those keeps its order, and its
// iterations are called steps. What it reads comes through shared memory in slabs of a few steps, several of which are
// on their way while one is used.
#pragma once

#include "async_copies.h"
#include "collectives.h"

namespace acc2cu {

// The loop of a tile, besides the inner one, that a read depends on.
enum Side { by_row, by_column };
// Which of a read's elements are neighbours in memory.
enum Contiguity { along_edge, along_steps };
// Whether its address is a linear function of the two loops' trips.
enum Spacing { even, uneven };

constexpr int tile_threads_x = 16, tile_threads_y = 8, tile_threads = tile_threads_x * tile_threads_y;

// The nest must be as large as the tiles with this part. One that would stick out moves back over its neighbour, so
// that its copies need no tests.
constexpr int part_of_whole_tiles = 8;

__device__ inline unsigned thread_in_tile() { return threadIdx.y * tile_threads_x + threadIdx.x; }

// One side of a tile, of which each thread has `part` iterations. A warp is `lanes` threads long there.
template <Side side, int part> struct Edge {
    static constexpr int length = part * (side == by_row ? tile_threads_y : tile_threads_x);
    static constexpr unsigned lanes = side == by_row ? 4 : 8;

    __device__ static int lane() { return side == by_row ? thread_in_tile() % warp_size / 8 : thread_in_tile() % 8; }
    __device__ static int start_of_warp() {
        const unsigned warp = thread_in_tile() / warp_size;
        return (side == by_row ? warp / 2 : warp % 2) * (part * lanes);
    }
    __device__ static int place_of(int own) { return start_of_warp() + lane() + own * lanes; }
    // The same, for the operands that a thread holds.
    static constexpr int operands = part;
    __device__ static int place_of_operand(int own) { return place_of(own); }
};

// How a tile lies in registers and in shared memory, if each thread does the arithmetic of its own iterations.
template <int part_, int depth_, int stages_> struct ThreadLayout {
    static constexpr int part = part_, depth = depth_, stages = stages_, steps_at_once = 1;
    static constexpr bool keeps_pairs = false;
    template <Side side> using EdgeOf = Edge<side, part>;

    // A thread's elements of one step lie side by side, so that it reads 16 bytes with one instruction.
    template <class T, Side side, Contiguity> struct alignas(16) Slab {
        static constexpr unsigned lanes = EdgeOf<side>::lanes, longest_run = part & -part;
        static constexpr unsigned run = 16 / sizeof(T) < longest_run ? 16 / sizeof(T) : longest_run;
        // The padding spreads the copies over the banks.
        static constexpr int pitch = EdgeOf<side>::length + (run > 4 ? run : 4);
        struct alignas(run * sizeof(T)) Run {
            T at[run];
        };
        T elements[depth * pitch];

        __device__ static unsigned slot_of(unsigned at) {
            return at - at % (lanes * run) + at % lanes * run + at / lanes % run;
        }
        __device__ static unsigned held_in(unsigned slot) {
            return slot - slot % (lanes * run) + slot % run * lanes + slot / run % lanes;
        }
        __device__ static unsigned offset(unsigned slot, unsigned step) { return (step * pitch + slot) * sizeof(T); }
        __device__ static unsigned moved(unsigned from, unsigned by) { return from + by; }
        __device__ static unsigned own_offset() {
            return offset(EdgeOf<side>::start_of_warp() + EdgeOf<side>::lane() * run, 0);
        }

        __device__ void read(T (&held)[part], unsigned own, int step) const {
#pragma unroll
            for (int first = 0; first < part; first += run) {
                const Run found = *(const Run *)((const char *)this + own + offset(first * lanes, step));
#pragma unroll
                for (int at = 0; at < (int)run; at++) held[first + at] = found.at[at];
            }
        }
    };
};

// What one read gives along one side of a tile. `locate(trip, step)` is its element in global memory.
template <class Tile, Side side, Contiguity contiguity, Spacing spacing, class Locate> class Panel {
    using T = std::remove_const_t<Located<Locate, long, long>>;
    using Layout = typename Tile::Layout;
    using Slab = typename Layout::template Slab<T, side, contiguity>;
    static constexpr int length = Layout::template EdgeOf<side>::length, depth = Layout::depth;
    static constexpr bool may_pair = Layout::keeps_pairs && spacing == even && sizeof(T) == 8;

    // The threads that copy a slab form a grid, with the lanes of a warp along memory. Each takes `width` neighbours.
    template <bool in_pairs> struct Copiers {
        static constexpr int width = in_pairs && may_pair ? 2 : 1, row = length < warp_size ? length : warp_size;
        // The trips and the steps that they cover at once.
        static constexpr int across = contiguity == along_steps ? tile_threads * width / depth : row;
        static constexpr int down = tile_threads * width / across;

        __device__ static int first_copied() {
            return contiguity == along_steps ? thread_in_tile() * width / down : thread_in_tile() * width % across;
        }
        __device__ static int first_step() {
            return contiguity == along_steps ? thread_in_tile() * width % down : thread_in_tile() * width / across;
        }
    };

    __device__ static Slab &slab(int stage) {
        __shared__ Bytes<Slab> all[Layout::stages];
        return (Slab &)all[stage];
    }
    // Any rows coalesce alike if steps are neighbours, so the threads then take neighbouring slots.
    __device__ static int trip_of(int copied) { return contiguity == along_steps ? Slab::held_in(copied) : copied; }
    __device__ static int slot_of(int copied) { return contiguity == along_steps ? copied : Slab::slot_of(copied); }

    Locate locate;
    // Of the first element that the thread copies next. Before `start`, of the tile's first.
    long trip, step = 0;
    const char *next = nullptr;
    long trip_stride = 0, step_stride = 0;
    // From that element to the end of the tile or of the nest.
    int trips_left;
    // Into a slab, in bytes. nvcc would compute them again for each slab, if it knew how.
    unsigned copied_offset = 0, read_offset;
    T held[2][Layout::part] = {};

public:
    __device__ Panel(Locate locate, long first, long trips)
        : locate(locate),
          trip(first),
          trips_left(min<long>(trips - first, length)),
          read_offset(opaque(Slab::own_offset())) {
        if constexpr (spacing == even) {
            const char *const origin = (const char *)&locate(0, 0);
            trip_stride = (const char *)&locate(1, 0) - origin, step_stride = (const char *)&locate(0, 1) - origin;
            next = origin + trip * trip_stride;
        }
    }

    __device__ bool allows_pairs() const {
        const long near = contiguity == along_steps ? step_stride : trip_stride, far = step_stride + trip_stride - near;
        return !may_pair || (near == sizeof(T) && ((size_t)next | far) % (2 * sizeof(T)) == 0);
    }

    template <bool in_pairs> __device__ void start() {
        const int copied = Copiers<in_pairs>::first_copied(), further = trip_of(copied);
        trip += further, trips_left -= further, step = Copiers<in_pairs>::first_step();
        copied_offset = opaque(Slab::offset(slot_of(copied), step));
        if constexpr (spacing == even) next += further * trip_stride + step * step_stride;
    }

    // Starts to copy the first `steps` of the next slab.
    template <bool in_pairs> __device__ void fetch(int stage, int steps) const {
        using Grid = Copiers<in_pairs>;
        constexpr bool is_paired = Grid::width == 2, has_all_trips = Tile::is_whole && length % Grid::across == 0;
        // With one stride known, the copies share their registers.
        const long to_trip = is_paired && contiguity == along_edge ? sizeof(T) : trip_stride;
#pragma unroll
        for (int later = 0; later < depth; later += Grid::down)
#pragma unroll
            for (int copied = 0; copied < length; copied += Grid::across) {
                const int further = trip_of(copied), trips_here = has_all_trips ? 2 : trips_left - further;
                const int steps_here = steps == depth ? 2 : steps - later - Grid::first_step();
                const bool exists = trips_here > 0 && steps_here > 0;
                T *const to =
                    (T *)((char *)&slab(stage) + Slab::moved(copied_offset, Slab::offset(slot_of(copied), later)));
                const T *const from = spacing == even ? (const T *)(next + further * to_trip + later * step_stride) : 0;
                if constexpr (is_paired)
                    start_pair_copy(to, from, !exists ? 0 : contiguity == along_steps ? steps_here : trips_here);
                else if constexpr (spacing == even)
                    start_copy(to, from, exists);
                else if (exists)
                    start_copy(to, &locate(trip + further, step + later));
            }
    }

    __device__ void advance(bool moves) {
        if (moves) next += depth * step_stride, step += depth;
    }

    // Takes the thread's elements of a step into one of two sets of registers.
    __device__ void hold(int set, int stage, int at) { slab(stage).read(held[set], read_offset, at); }
    __device__ T of(int set, int r, int c) const { return held[set][side == by_row ? r : c]; }
};

template <Side side, Contiguity contiguity, Spacing spacing = even, class Tile, class Locate>
__device__ Panel<Tile, side, contiguity, spacing, Locate> panel(const Tile &tile, Locate locate) {
    return {locate, side == by_row ? tile.top : tile.left, side == by_row ? tile.rows : tile.columns};
}

// What a read gives that is the same in every step. `locate(trip)` is its element, which stays in a register.
template <class Tile, Side side, class Locate> class FixedPanel {
    using EdgeOfSide = typename Tile::Layout::template EdgeOf<side>;

    Locate locate;
    long first, trips;
    std::remove_const_t<Located<Locate, long>> held[Tile::part] = {};

public:
    __device__ FixedPanel(Locate locate, long first, long trips) : locate(locate), first(first), trips(trips) {}

    __device__ bool allows_pairs() const { return true; }
    template <bool> __device__ void start() {
#pragma unroll
        for (int at = 0; at < EdgeOfSide::operands; at++)
            held[at] = locate(min(first + EdgeOfSide::place_of_operand(at), trips - 1));
    }
    template <bool> __device__ void fetch(int, int) const {}
    __device__ void advance(bool) const {}
    __device__ void hold(int, int, int) const {}
    __device__ auto of(int, int r, int c) const { return held[side == by_row ? r : c]; }
};

template <Side side, class Tile, class Locate>
__device__ FixedPanel<Tile, side, Locate> fixed_panel(const Tile &tile, Locate locate) {
    return {locate, side == by_row ? tile.top : tile.left, side == by_row ? tile.rows : tile.columns};
}

// A variable, for each of a thread's iterations. A sweep treats it as a panel that has nothing to fetch.
template <class T, int part> struct Carried {
    T values[part][part] = {};

    template <bool> __device__ void start() const {}
    template <bool> __device__ void fetch(int, int) const {}
    __device__ void advance(bool) const {}
    __device__ void hold(int, int, int) const {}
    __device__ T &of(int, int r, int c) { return values[r][c]; }
};

template <class Layout_> class BasicTile {
public:
    using Layout = Layout_;
    static constexpr int part = Layout::part, depth = Layout::depth, stages = Layout::stages;
    static constexpr int height = part * tile_threads_y, width = part * tile_threads_x;
    static constexpr bool is_whole = part == part_of_whole_tiles;

private:
    // Where the iterations start that no other block has.
    const long own_top, own_left;

public:
    const long rows, columns, top, left;

    __device__ BasicTile(dim3 first_block, long rows, long columns)
        : own_top((first_block.y + blockIdx.y) * long(height)),
          own_left(blockIdx.x * long(width)),
          rows(rows),
          columns(columns),
          top(is_whole ? min(own_top, rows - height) : own_top),
          left(is_whole ? min(own_left, columns - width) : own_left) {}

    // The last trips that it has.
    __device__ long bottom() const { return min(top + height, rows) - 1; }
    __device__ long right() const { return min(left + width, columns) - 1; }

    // Calls `body(row, column, each variable…)` for each of the thread's iterations. It may leave out the first two.
    template <class Body, class... Variables> __device__ void each(Body body, Variables &...variables) const {
#pragma unroll
        for (int r = 0; r < part; r++)
#pragma unroll
            for (int c = 0; c < part; c++) {
                const long row = row_of(r), column = column_of(c);
                if constexpr (std::is_invocable_v<Body, decltype(variables.of(0, r, c))...>)
                    body(variables.of(0, r, c)...);
                else if (is_whole ? row >= own_top && column >= own_left : row < rows && column < columns)
                    body(row, column, variables.of(0, r, c)...);
            }
    }

    // The same for a body that loads and does not store. With no tests between them, its loads overlap.
    template <class Body, class... Variables> __device__ void load(Body body, Variables &...variables) const {
        if (own_top + height > rows || own_left + width > columns) return each(body, variables...);
#pragma unroll
        for (int r = 0; r < part; r++)
#pragma unroll
            for (int c = 0; c < part; c++) body(row_of(r), column_of(c), variables.of(0, r, c)...);
    }

    // Whether `holds(row, column)` for any of the block's iterations.
    template <class Test> __device__ bool any(Test holds) const {
        bool found = false;
        each([&](long row, long column) { found |= holds(row, column); });
        return __syncthreads_or(found);
    }

    // Calls `body(row, column, step, each operand's value…)`, which may leave out the first three. It does so for
    // iterations that are not the block's too, on any values.
    template <class Body, class... Operands> __device__ void sweep(long steps, Body body, Operands &...operands) const {
        const auto take = [&](int set, long step, int) {
        // In this order each multiplication shares a register with the one before, which saves a read.
#pragma unroll
            for (int at = 0; at < part * part; at++) {
                const int c = at / part, r = c % 2 ? part - 1 - at % part : at % part;
                if constexpr (std::is_invocable_v<Body, decltype(operands.of(set, r, c))...>)
                    body(operands.of(set, r, c)...);
                else
                    body(row_of(r), column_of(c), step, operands.of(set, r, c)...);
            }
        };
        in_slabs<false>(steps, take, operands...);
    }

protected:
    __device__ long row_of(int r) const { return top + Layout::template EdgeOf<by_row>::place_of(r); }
    __device__ long column_of(int c) const { return left + Layout::template EdgeOf<by_column>::place_of(c); }

    // Calls `take(set, step, how many steps exist from there on in its slab)` once the operands hold that step.
    template <bool in_pairs, class Take, class... Operands>
    __device__ static void in_slabs(long steps, Take take, Operands &...operands) {
        constexpr int at_once = Layout::steps_at_once;
        if (steps <= 0) return;
        const long slabs = steps / depth;
        (operands.template start<in_pairs>(), ...);
        if (slabs > 0) {
            // Past the last slab that one is fetched again, which keeps branches out of the loop.
            long unfetched = slabs;
            const auto fetch = [&](int stage) {
                (operands.template fetch<in_pairs>(stage, depth), ...);
                end_batch();
                const bool moves = --unfetched > 0;
                (operands.advance(moves), ...);
            };
            const auto await_next = [] { await_batches<stages - 2>(), __syncthreads(); };
#pragma unroll
            for (int stage = 0; stage < stages - 1; stage++) fetch(stage);
            await_next();
            int used = 0, spare = stages - 1;
            (operands.hold(0, used, 0), ...);
#pragma unroll 1
            do {
                const long done = (slabs - unfetched - (stages - 1)) * depth;
#pragma unroll
                for (int step = 0; step < depth; step += at_once) {
                    if (step + at_once == depth) await_next(), spare = used, used = used + 1 < stages ? used + 1 : 0;
                    (operands.hold(1 - step / at_once % 2, used, (step + at_once) % depth), ...);
                    if (step == 0) fetch(spare);
                    take(step / at_once % 2, done + step, depth);
                }
            } while (unfetched > 1 - stages);
            await_batches(), __syncthreads();
            (operands.advance(true), ...);
        }
        const int rest = steps - slabs * depth;
        if (rest <= 0) return;
        (operands.template fetch<in_pairs>(0, rest), ...);
        end_batch(), await_batches(), __syncthreads();
#pragma unroll 1
        for (int step = 0; step < rest; step += at_once) {
            (operands.hold(0, 0, step), ...);
            take(0, slabs * depth + step, rest - step);
        }
    }
};

// Each thread has `part` x `part` iterations. Shared memory holds `stages` slabs of `depth` steps.
template <int part, int depth, int stages = 3> using Tile = BasicTile<ThreadLayout<part, depth, stages>>;

}  // namespace acc2cu
