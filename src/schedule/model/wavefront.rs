//! A kernel that sweeps a nest along its diagonals, as runtime/kernels/wavefronts.h tells.

/// For the layers, rows and columns of a nest. A nest of two loops has one layer.
pub type PerLoop<T> = [T; 3];
