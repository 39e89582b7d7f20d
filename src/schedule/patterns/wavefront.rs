//! Wavefronts: nests whose iterations need their neighbours, so that only the diagonals are parallel.
