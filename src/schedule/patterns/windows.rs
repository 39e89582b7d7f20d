//! Finds the arrays that a wavefront can keep in shared memory.
