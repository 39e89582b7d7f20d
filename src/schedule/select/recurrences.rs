//! Chooses a scan or a wavefront for loops whose iterations depend on each other.
