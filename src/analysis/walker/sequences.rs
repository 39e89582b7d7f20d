//! Makes one flattened subscript of the dimensions through which an access counts, as in `a(x % n + 1, x / n + 1)`.
//!
//! That is how an argument is reached whose dummy has another shape. All accesses to the array get the same form.

use std::collections::BTreeMap;

use super::Walker;
use crate::analysis::poly::Poly;
use crate::ir::{Place, SequenceOffset, VarId};

/// An access that counts through its array's first dimensions.
pub struct Sequence {
    access: usize,
    dims: usize,
    start: Poly,
    offset: Poly,
}

/// A dimension as part of a flattened subscript.
struct Merged {
    lower: Poly,
    stride: Poly,
}

impl Walker<'_> {
    /// For the access that is added next.
    pub(super) fn note_sequence(&mut self, place: &Place) {
        let array = &self.vars[place.var];
        let found = array.sequence_offset(&place.subscripts).filter(|_| array.rows().is_none() && !array.is_pointee());
        if let Some(SequenceOffset { dims, start, offset }) = found {
            let [start, offset] = [start, offset].map(|part| self.values.value(&part));
            self.sequences.push(Sequence { access: self.found.all.len(), dims, start, offset });
        }
    }

    /// The scalars must have their values from the start.
    pub(super) fn merge_sequences(&mut self) {
        let mut by_array: BTreeMap<VarId, BTreeMap<usize, Sequence>> = BTreeMap::new();
        for sequence in std::mem::take(&mut self.sequences) {
            by_array.entry(self.found.all[sequence.access].place.var).or_default().insert(sequence.access, sequence);
        }
        for (array, sequences) in by_array {
            let count = sequences.values().map(|sequence| sequence.dims).max().unwrap_or(0);
            let Some(dims) = self.merged_dims(array, count) else { continue };
            for &at in &self.found.by_array[&array] {
                let access = &mut self.found.all[at];
                let subscripts = merged(&access.subscripts, sequences.get(&at), &dims);
                access.as_written = Some(Box::new(access.clone()));
                access.subscripts = subscripts;
            }
            self.found.runs.remove(&array);
            self.found.declared.entry(array).or_default().iter_mut().take(count).for_each(|bounds| *bounds = None);
        }
    }

    fn merged_dims(&mut self, array: VarId, count: usize) -> Option<Vec<Merged>> {
        let (vars, mut stride, mut dims) = (self.vars, Poly::from(1), Vec::new());
        for (at, dim) in vars[array].dims[..count].iter().enumerate() {
            if !dim.exprs().all(|bound| bound.reads().is_disjoint(&self.values.written[0])) {
                return None;
            }
            dims.push(Merged { lower: self.values.value(&dim.lower), stride: stride.clone() });
            if at + 1 < count {
                stride = Some(&stride * &self.values.value(dim.extent.as_ref()?)).filter(Poly::is_small)?;
            }
        }
        Some(dims)
    }
}

/// The first subscript counts through all the `dims`, and their others are zero.
fn merged(subscripts: &[Poly], sequence: Option<&Sequence>, dims: &[Merged]) -> Vec<Poly> {
    let mut subscripts = subscripts.to_vec();
    if let Some(sequence) = sequence {
        subscripts.iter_mut().zip(&dims[..sequence.dims]).for_each(|(subscript, dim)| *subscript = dim.lower.clone());
        subscripts[sequence.dims - 1] = sequence.start.clone();
    }
    let mut flat = sequence.map_or(Poly::default(), |sequence| sequence.offset.clone());
    for (subscript, dim) in subscripts.iter_mut().zip(dims) {
        flat = &flat + &(&(&std::mem::take(subscript) - &dim.lower) * &dim.stride);
    }
    subscripts[0] = flat;
    subscripts
}
