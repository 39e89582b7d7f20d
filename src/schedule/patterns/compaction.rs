//! Compaction: a scan whose running counters choose the elements that iterations store to.
