//! Makes a nest perfect, by moving the statements around its inner loop into that loop.
