// The elements of an array that one tile of a wavefront uses, in shared memory. See wavefronts.h for a `Shape`.
#pragma once

#include "collectives.h"
#include "mapped_elements.h"

namespace acc2cu {

// The offsets at which a window's elements are used along one loop, in iterations.
template <int least_offset, int greatest_offset> struct Reach {
    static constexpr bool moves = true;
    static constexpr int least = least_offset, greatest = greatest_offset;
};
// For a loop that the elements do not move with.
struct Fixed {
    static constexpr bool moves = false;
    static constexpr int least = 0, greatest = 0;
};

// Which elements of a window go back to the array: none, each iteration's own, the same where nothing reads their old
// values and there is one layer, or those that `is_stored` marks.
enum class Stores { nothing, each, each_unread, marked };

template <class Number> struct PerLoop {
    Number layer, row, column;
};

// Calls a function of the kernel's, which takes a trip for each loop.
template <class Shape, class Function>
__device__ auto call_with_trips(const Function &function, PerLoop<long> first, PerLoop<int> at) {
    if constexpr (Shape::loops == 2)
        return function(first.row + at.row, first.column + at.column);
    else
        return function(first.layer + at.layer, first.row + at.row, first.column + at.column);
}

template <class T> T pointee_of(const T *);

// Where a window's elements lie in an array that has all those which a tile reaches. Its rows may be behind pointers.
template <class Shape, class Address> struct RowSource {
    using Pointer = decltype(call_with_trips<Shape>(*(Address *)nullptr, {}, {}));
    using Element = decltype(pointee_of(Pointer()));

    Address address_of;
    PerLoop<long> first;

    __device__ void move_to(PerLoop<long> trips) { first = trips; }
    __device__ Pointer address(PerLoop<int> at) const { return call_with_trips<Shape>(address_of, first, at); }
    __device__ bool holds(Pointer) const { return true; }
    __device__ Element load_if(bool is_used, PerLoop<int> at) const { return is_used ? *address(at) : Element(0); }
    __device__ void store_if(bool is_used, PerLoop<int> at, Element value) const {
        if (is_used) *address(at) = value;
    }
};

// The same for one of the host's arrays, in one piece. A window's corners, and what conditions skip, may lie outside
// it.
template <class T> class StridedSource {
public:
    using Element = decltype(pointee_of((T *)nullptr));

    // `next` has the address of the element one trip on along each loop.
    __device__ StridedSource(T *origin, PerLoop<T *> next, const void *array, MappedElements mapped)
        : origin((long)origin),
          strides{(long)next.layer - (long)origin, (long)next.row - (long)origin, (long)next.column - (long)origin},
          array(array),
          mapped(mapped) {}

    __device__ void move_to(PerLoop<long> trips) { first = origin + offset(trips); }
    __device__ T *address(PerLoop<int> at) const { return in_global_memory((T *)(first + offset(at))); }
    __device__ bool holds(T *element) const { return mapped.reaches(array, element); }
    __device__ Element &borrowed(T *element) const {
        return (Element &)mapped.checked<Checks::borrowing>(array, *element);
    }
    __device__ Element load_if(bool is_used, PerLoop<int> at) const {
        T *const element = address(at);
        return is_used & holds(element) ? *element : Element(0);
    }
    __device__ void store_if(bool is_used, PerLoop<int> at, Element value) const {
        T *const element = address(at);
        if (is_used) *element = value;
    }

private:
    template <class Number> __device__ long offset(PerLoop<Number> at) const {
        return at.layer * strides.layer + at.row * strides.row + at.column * strides.column;
    }
    __device__ static T *in_global_memory(T *element) {
#ifdef __CUDA_ARCH__
        __builtin_assume(__isGlobal(element));
#endif
        return element;
    }

    long origin, first = 0;
    PerLoop<long> strides;
    const void *array;
    MappedElements mapped;
};

// The iterations that a block runs between two waits.
template <class Shape> struct StripTile {
    // The trips of the nest, and of the tile's first iteration.
    PerLoop<long> trips, first;
    // The first trips that exist and the first that do not, counted from `first` and cut to what a window may reach.
    PerLoop<int> begin, end;

    __device__ StripTile(PerLoop<long> trips, PerLoop<long> first)
        : trips(trips),
          first(first),
          begin{bounded(-first.layer), bounded(-first.row), bounded(-first.column)},
          end{bounded(trips.layer - first.layer), bounded(trips.row - first.row),
              bounded(trips.column - first.column)} {}

    // The iteration that the thread of a layer and a row runs in a step.
    __device__ static constexpr PerLoop<int> iteration(int layer, int row, int step) {
        return {layer, row - Shape::shear * layer, step - Shape::row_lag * row - Shape::layer_lag * layer};
    }

    __device__ bool is_whole() const {
        constexpr PerLoop<int> lowest = iteration(Shape::layers - 1, 0, 0),
                               last = iteration(Shape::layers - 1, Shape::rows - 1, 0);
        return reaches({lowest.layer, lowest.row, last.column}) & reaches({0, Shape::rows - 1, Shape::steps - 1});
    }

    // Whether some iteration has an element there, at such offsets.
    template <class Layer = Reach<0, 0>, class Row = Layer, class Column = Layer>
    __device__ bool reaches(PerLoop<int> at) const {
        return holds<Layer>(at.layer, begin.layer, end.layer) & holds<Row>(at.row, begin.row, end.row) &
               holds<Column>(at.column, begin.column, end.column);
    }

private:
    __device__ static int bounded(long distance) { return max(-(1L << 20), min(distance, 1L << 20)); }
    template <class Along> __device__ static bool holds(int at, int begin, int end) {
        return !Along::moves ||
               unsigned(at - begin - Along::least) < unsigned(end - begin + Along::greatest - Along::least);
    }
};

// Deals out a box of places to a block's threads, with neighbouring threads along the steps.
template <int threads, int layers, int rows, int steps> struct Places {
    static constexpr int lines = layers * rows, lines_at_once = steps < threads ? threads / steps : 1;
    static constexpr int passes = (steps + threads - 1) / threads;
    static constexpr int per_thread = (lines + lines_at_once - 1) / lines_at_once * passes;

    template <class Visit> __device__ static void each(PerLoop<int> corner, Visit visit) {
        unsigned thread = threadIdx.x;
        // Otherwise nvcc keeps every place's address from tile to tile, and runs out of registers.
        asm volatile("" : "+r"(thread));
        if (passes == 1 && thread >= lines_at_once * steps) return;
#pragma unroll
        for (int part = 0; part < per_thread; part++) {
            const int step = passes == 1 ? thread % steps : thread + part % passes * threads;
            const unsigned line = part / passes * lines_at_once + (passes == 1 ? thread / steps : 0);
            const bool is_inside = (part / passes + 1) * lines_at_once <= lines || int(line) < lines;
            if (is_inside && (passes == 1 || step < steps))
                visit(part, PerLoop<int>{corner.layer + int(layers > 1 ? line / rows : 0),
                                         corner.row + int(layers > 1 ? line % rows : line), corner.column + step});
        }
    }
};

// If the elements move with every loop, they lie as the threads and steps do. Otherwise they lie as the iterations do,
// in a box around the tile.
// Each `Key` has shared memory of its own.
template <class Shape, class Key, class Source, Stores stores, class Layer, class Row, class Column> class StripWindow {
    using T = typename Source::Element;
    static constexpr bool is_skewed = (Layer::moves || Shape::layers == 1) && Row::moves && Column::moves;
    static constexpr int shear = Shape::shear, row_lag = Shape::row_lag, layer_lag = Shape::layer_lag;

    // The first and the last place along each axis.
    static constexpr int first_layer = Layer::least, last_layer = Shape::layers - 1 + Layer::greatest;
    static constexpr int first_row = Row::least + shear * (is_skewed ? Layer::least : 1 - Shape::layers);
    static constexpr int last_row = Shape::rows - 1 + Row::greatest + (is_skewed ? shear * Layer::greatest : 0);
    static constexpr int first_step = Column::least + row_lag * (is_skewed ? first_row : 1 - Shape::rows) +
                                      layer_lag * (is_skewed ? Layer::least : 1 - Shape::layers);
    static constexpr int last_step =
        Shape::steps - 1 + Column::greatest +
        (is_skewed ? row_lag * (last_row - Shape::rows + 1) + layer_lag * Layer::greatest : 0);

    static constexpr int layers = Layer::moves ? last_layer - first_layer + 1 : 1;
    static constexpr int rows = Row::moves ? last_row - first_row + 1 : 1;
    static constexpr int steps = Column::moves ? last_step - first_step + 1 : 1;
    // An odd pitch spreads a warp's rows over the banks.
    static constexpr int pitch = steps | 1, size = layers * rows * pitch;

public:
    __device__ explicit StripWindow(Source source) : source(source) {
        __shared__ Bytes<T> own_elements[size];
        elements = (T *)own_elements;
        if constexpr (stores == Stores::marked) {
            __shared__ bool own_marks[size];
            marks = own_marks;
        }
    }

    // These take an offset from the current iteration for each loop.
    template <class... Offsets> __device__ T &operator()(Offsets... offsets) { return near[nearby(offsets...)]; }
    template <class... Offsets> __device__ bool &is_stored(Offsets... offsets) {
        return near_marks[nearby(offsets...)];
    }

    // For an array of which the device may have too little, as `MappedElements::checked` is.
    template <class... Offsets> __device__ T &checked(Checks checks, Offsets... offsets) {
        if (checks == Checks::none) return (*this)(offsets...);
        const auto element = source.address(moved(offsets...));
        if (checks == Checks::borrowing && !source.holds(element)) return source.borrowed(element);
        has_strayed |= !source.holds(element);
        return (*this)(offsets...);
    }

    // All of a block's loads are on their way before `receive` waits for the first.
    __device__ void request(const StripTile<Shape> &tile) {
        source.move_to(tile.first);
        each_to_fetch(tile, [&](int part, PerLoop<int> place) {
            const PerLoop<int> at = iteration_at(place);
            fetched[part] = source.load_if(tile.template reaches<Layer, Row, Column>(at), at);
        });
    }

    __device__ void receive(const StripTile<Shape> &tile) const {
        each_to_fetch(tile, [&](int part, PerLoop<int> place) {
            elements[index_of(place)] = fetched[part];
            if (stores == Stores::marked) marks[index_of(place)] = false;
        });
    }

    // An iteration works on registers, and nvcc drops the loads of those that it does not use. What stays the same
    // along a row is loaded only before a tile's first step.
    __device__ void enter(PerLoop<int> iteration, bool is_first) {
        current = iteration;
        if (is_first != (!Column::moves && stores == Stores::nothing)) return;
        each_nearby(iteration,
                    [&](int offset, int index) { near[offset] = elements[index], near_marks[offset] = false; });
    }

    __device__ void leave() const {
        each_nearby(current, [&](int offset, int index) {
            if (stores == Stores::marked ? near_marks[offset]
                                         : stores != Stores::nothing && offset == nearby(0, 0, 0)) {
                elements[index] = near[offset];
                if (stores == Stores::marked) marks[index] = true;
            }
        });
    }

    __device__ void write_back(const StripTile<Shape> &tile) const {
        if (has_strayed) __trap();
        if constexpr (stores == Stores::marked) {
            Whole::each({first_layer, first_row, first_step}, [&](int, PerLoop<int> place) {
                if (marks[index_of(place)] && source.holds(source.address(iteration_at(place))))
                    *source.address(iteration_at(place)) = elements[index_of(place)];
            });
        } else if constexpr (stores != Stores::nothing) {
            Places<Shape::threads, Shape::layers, Shape::rows, Shape::steps>::each({}, [&](int, PerLoop<int> place) {
                const T element = elements[index_of(place)];
                source.store_if(tile.reaches(iteration_at(place)), iteration_at(place), element);
            });
        }
    }

private:
    __device__ static constexpr int linearised(int layer, int row, int step) {
        return ((Layer::moves ? layer * rows : 0) + (Row::moves ? row : 0)) * pitch + (Column::moves ? step : 0);
    }
    // Between the places of two iterations.
    __device__ static constexpr int distance(int layer, int row, int column) {
        const int sheared = row + shear * layer;
        return is_skewed ? linearised(layer, sheared, column + row_lag * sheared + layer_lag * layer)
                         : linearised(layer, row, column);
    }
    __device__ static int index_of(PerLoop<int> place) {
        return linearised(place.layer - first_layer, place.row - first_row, place.column - first_step);
    }
    __device__ static PerLoop<int> iteration_at(PerLoop<int> place) {
        return is_skewed ? StripTile<Shape>::iteration(place.layer, place.row, place.column) : place;
    }

    static constexpr int near_rows = Row::greatest - Row::least + 1,
                         near_columns = Column::greatest - Column::least + 1;
    static constexpr int near_count = (Layer::greatest - Layer::least + 1) * near_rows * near_columns;
    __device__ static constexpr int nearby(int layer, int row, int column) {
        return ((layer - Layer::least) * near_rows + row - Row::least) * near_columns + column - Column::least;
    }
    __device__ static constexpr int nearby(int row, int column) { return nearby(0, row, column); }

    __device__ PerLoop<int> moved(int layer, int row, int column) const {
        return {current.layer + layer, current.row + row, current.column + column};
    }
    __device__ PerLoop<int> moved(int row, int column) const { return moved(0, row, column); }

    template <class Visit> __device__ static void each_nearby(PerLoop<int> at, Visit visit) {
        const int own = distance(at.layer, at.row, at.column) - linearised(first_layer, first_row, first_step);
#pragma unroll
        for (int offset = 0; offset < near_count; offset++) {
            const int line = offset / near_columns, column = Column::least + offset % near_columns;
            visit(offset, own + distance(Layer::least + line / near_rows, Row::least + line % near_rows, column));
        }
    }

    // Of elements that are overwritten unread, a tile needs only the rows above it, and in its own rows the steps
    // before it and the columns on both sides of the nest's.
    using Whole = Places<Shape::threads, layers, rows, steps>;
    using Above = Places<Shape::threads, 1, -first_row, steps>;
    static constexpr int beside = -first_step - Column::least + Column::greatest;

    template <class Visit> __device__ static void each_to_fetch(const StripTile<Shape> &tile, Visit visit) {
        if (stores != Stores::each_unread) return Whole::each({first_layer, first_row, first_step}, visit);
        Above::each({0, first_row, first_step}, visit);
        const int row = Shape::threads - 1 - threadIdx.x;
#pragma unroll
        for (int part = 0; part < beside; part++) {
            const int outside = part + first_step + Column::least;
            const int column = outside + (outside < 0 ? tile.begin.column : tile.end.column);
            const int step = part < -first_step ? first_step + part : column + row_lag * row;
            if (row < Shape::rows && (part < -first_step || (0 <= step && step <= last_step)))
                visit(Above::per_thread + part, PerLoop<int>{0, row, step});
        }
    }

    Source source;
    PerLoop<int> current{};
    bool has_strayed = false;
    T *elements;
    bool *marks = nullptr;
    T fetched[stores == Stores::each_unread ? Above::per_thread + beside + 1 : Whole::per_thread], near[near_count];
    bool near_marks[near_count];
};

}  // namespace acc2cu
