// Sweeps a nest whose iterations need their neighbours, in one launch.
//
// The innermost loop's iterations are columns, and those of the loops around it rows and layers. A block takes a strip
// of rows, with a thread for each. In each step every thread runs one iteration, and then they pass a barrier. A row
// runs some steps behind the one before, so that each iteration comes after all that it depends on.
//
// A kernel's `Shape` has the `layers` and `rows` of a strip, and the `steps` of a tile. Before each tile a block waits
// until the strips before it have got as far. Strips are dealt out as blocks start, so a block waits only for blocks
// that are running. Its `threads` may be more than its rows: the others help to move windows. A nest of three
// `loops` whose strips have one layer is a batch, in which layers do not depend on each other.
#pragma once

#include "scans.h"
#include "windows.h"

namespace acc2cu {

// Each strip's count of finished tiles has a line of the cache to itself.
constexpr int words_per_strip = 16;
inline ScanStatus progress_of(Region &region, dim3 grid) {
    return with_tickets(region, count(grid) * words_per_strip * sizeof(unsigned long long));
}

template <class Shape> class Wavefront {
public:
    __device__ Wavefront(ScanStatus progress, long layers, long rows, long columns)
        : strip(take_ticket(progress)), progress(progress), trips{layers, rows, columns} {}
    __device__ Wavefront(ScanStatus progress, long rows, long columns) : Wavefront(progress, 1, rows, columns) {}

    // `address` takes the trips of an iteration, and gives its element at no offset. An array in one piece comes with
    // its pointer and its mapped elements.
    template <Stores stores, class... Reaches, class Address, class... Bounds>
    __device__ auto window(Address address, Bounds... bounds) const {
        using Source = decltype(source_of(address, bounds...));
        if constexpr (Shape::loops == 2)
            return StripWindow<Shape, Address, Source, stores, Fixed, Reaches...>(source_of(address, bounds...));
        else
            return StripWindow<Shape, Address, Source, stores, Reaches...>(source_of(address, bounds...));
    }

    template <class Body, class... Windows> __device__ void sweep(Body body, Windows &...windows) const {
        [[maybe_unused]] constexpr int unrolled_steps = sizeof...(windows) ? 8 : 1;
        const unsigned across = Shape::loops == 2 ? gridDim.x : strips_across();
        // A batch takes the first strips of all its layers first, so that the later ones seldom wait.
        const long layer_of_strip = is_batch ? strip % (unsigned)trips.layer : strip / across;
        const long row_of_strip = is_batch ? strip / (unsigned)trips.layer : strip % across;
        const Predecessor awaited = predecessor(across);
        const int layer = Shape::layers == 1 ? 0 : threadIdx.x / Shape::rows, row = threadIdx.x - layer * Shape::rows;
        const long steps = trips.column + Shape::row_lag * (Shape::rows - 1) + Shape::layer_lag * (Shape::layers - 1);
        for (long start = 0; start < steps; start += Shape::steps) {
            const bool is_last = start + Shape::steps >= steps;
            if (awaited.exists) await(awaited, start, is_last);
            __syncthreads();
            const StripTile<Shape> tile(trips, {layer_of_strip * Shape::layers, row_of_strip * Shape::rows, start});
            (windows.request(tile), ...);
            (windows.receive(tile), ...);
            if (sizeof...(windows)) __syncthreads();
            if (is_sweeping()) {
                const bool has_row = has_own_barrier || threadIdx.x < sweepers;
                if (has_row) (windows.enter(tile.iteration(layer, row, 0), true), ...);
                const auto run = [&](bool is_sure) {
#pragma unroll unrolled_steps
                    for (int step = 0; step < Shape::steps; step++) {
                        const PerLoop<int> at = tile.iteration(layer, row, step);
                        if (has_row && (is_sure || tile.reaches(at))) {
                            (windows.enter(at, false), ...);
                            call_with_trips<Shape>(body, tile.first, at);
                            (windows.leave(), ...);
                        }
                        end_step();
                    }
                };
                // A test in each step would make it much longer.
                if (sizeof...(windows) && tile.is_whole())
                    run(true);
                else
                    run(false);
            }
            if (Shape::threads > sweepers) __syncthreads();
            (windows.write_back(tile), ...);
            if (sizeof...(windows)) __syncthreads();
            if (threadIdx.x == Shape::threads - 1)
                release(tiles_of(strip), stamped(is_last ? all_tiles : start / Shape::steps + 1));
        }
    }

    // The block's number, in an order in which strips depend only on earlier ones.
    const unsigned strip;

private:
    static constexpr unsigned all_tiles = ~0u;
    static constexpr bool is_batch = Shape::loops == 3 && Shape::layers == 1;
    static constexpr int sweepers = Shape::layers * Shape::rows;

    // On a card the threads that have rows pass a barrier of their own, and fences order no more than they must.
#ifdef __CUDA_ARCH__
    static constexpr bool has_own_barrier = true;
    __device__ static void end_step() { asm volatile("bar.sync 1, %0;" ::"n"(sweepers) : "memory"); }
    __device__ static unsigned long long acquire(const unsigned long long &word) {
        unsigned long long value;
        asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(value) : "l"(&word) : "memory");
        return value;
    }
    __device__ static void release(unsigned long long &word, unsigned long long value) {
        asm volatile("st.release.gpu.u64 [%0], %1;" ::"l"(&word), "l"(value) : "memory");
    }
#else
    static constexpr bool has_own_barrier = false;
    __device__ static void end_step() { __syncthreads(); }
    __device__ static unsigned long long acquire(const unsigned long long &word) { return word; }
    __device__ static void release(unsigned long long &word, unsigned long long value) { word = value; }
#endif
    __device__ static bool is_sweeping() { return !has_own_barrier || threadIdx.x < sweepers; }

    template <class Address> __device__ static auto source_of(Address address) {
        return RowSource<Shape, Address>{address, {}};
    }
    template <class Address>
    __device__ static auto source_of(Address address, const void *array, MappedElements mapped) {
        const auto at = [&](PerLoop<int> trips) { return call_with_trips<Shape>(address, {}, trips); };
        return StridedSource(at({}), {at({1, 0, 0}), at({0, 1, 0}), at({0, 0, 1})}, array, mapped);
    }

    // A strip that this one waits for, and how many steps before this one it would start if all ran in lockstep.
    struct Predecessor {
        bool exists;
        unsigned strip;
        int head_start;
    };

    __device__ unsigned strips_across() const {
        return (trips.row + Shape::shear * (Shape::layers - 1) + Shape::rows - 1) / Shape::rows;
    }

    // Thread 0 watches the strip before this one, and thread 1 the last in the layers before that it may need. Those
    // have waited for all others.
    __device__ Predecessor predecessor(unsigned across) const {
        constexpr int row_start = Shape::row_lag * Shape::rows;
        constexpr int layer_start = (Shape::layer_lag + Shape::row_lag * Shape::shear) * Shape::layers;
        if (is_batch) return {threadIdx.x == 0 && strip >= trips.layer, unsigned(strip - trips.layer), row_start};
        if (threadIdx.x == 0) return {strip % across > 0, strip - 1, row_start};
        const int ahead =
            min<unsigned>((Shape::shear * Shape::layers + Shape::rows - 1) / Shape::rows, across - 1 - strip % across);
        return {threadIdx.x == 1 && strip >= across, strip - across + ahead, layer_start - ahead * row_start};
    }

    __device__ unsigned long long &tiles_of(unsigned of_strip) const {
        return ((unsigned long long *)progress.places)[(long)of_strip * words_per_strip];
    }
    // Counts carry the number of their launch, so those of earlier launches are less than any.
    __device__ unsigned long long stamped(unsigned tiles) const {
        return (unsigned long long)progress.launch << 32 | tiles;
    }

    __device__ void await(Predecessor other, long start, bool is_last) const {
        const long tiles = (start + other.head_start + 2 * Shape::steps - 1) / Shape::steps;
        const unsigned long long wanted = stamped(is_last ? all_tiles : max(tiles, 1L));
        while (acquire(tiles_of(other.strip)) < wanted) continue;
    }

    ScanStatus progress;
    PerLoop<long> trips;
};

}  // namespace acc2cu
