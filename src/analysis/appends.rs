//! Shows that iterations which store at a running counter, as in `out[k++] = x`, use different elements.
