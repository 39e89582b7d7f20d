// Lets a kernel write `a(i, j)` for an array whose strides or bounds are not those of a C array.
#pragma once

namespace acc2cu {

// A dimension whose first element has the subscript `lower`.
template <class Lower, class Stride> struct From {
    Lower lower;
    Stride stride;
};
template <class Lower, class Stride = int> __device__ From<Lower, Stride> from(Lower lower, Stride stride = 1) {
    return {lower, stride};
}

template <class Subscript, class Stride> __device__ auto offset_along(Stride stride, Subscript at) {
    return at * stride;
}
template <class Subscript, class Lower, class Stride>
__device__ auto offset_along(From<Lower, Stride> dimension, Subscript at) {
    return (at - dimension.lower) * dimension.stride;
}

// Each dimension is a stride in elements, or a `from`. Offsets are computed in the strides' own types, and nvcc still
// sees `elements` as the kernel's parameter, so a view costs nothing.
template <class Elements, class... Dimensions> __device__ auto view(Elements elements, Dimensions... dimensions) {
    return [=](auto... subscripts) -> auto & { return elements[(... + offset_along(dimensions, subscripts))]; };
}

}  // namespace acc2cu
