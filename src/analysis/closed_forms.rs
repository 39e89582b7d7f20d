//! Spells subscripts by the indices of a nest alone, so that an element can be fetched apart from its iteration.
