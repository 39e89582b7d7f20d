//! Finds the arrays that a wavefront can keep in shared memory.
//!
//! An array that is written gets a window only if all its accesses lie at fixed distances from each other. One that is
//! only read gets a window for each such group of its accesses.

use std::collections::{BTreeMap, HashMap};

use crate::analysis::accesses::Access;
use crate::analysis::closed_forms::ClosedForms;
use crate::analysis::distances::DistanceVector;
use crate::ir::flow::Flow;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Function, Label, Origin, Place, Rows, Stmt, StmtKind, Type, UnaryOp, VarId, VarSet, Vars,
    Wrap, visit,
};
use crate::schedule::band::Band;
use crate::schedule::model::{Neighbour, PerLoop, Reach, Skew, Stores, Strips, Window};

/// An access that lies further from the others, in iterations, would make their window mostly halo.
const MOST_OFFSET: i64 = 4;
/// Each access is compared with all the groups of its array so far.
const MOST_GROUPS_OF_AN_ARRAY: usize = 32;

/// Accesses that can share a window.
pub struct Group {
    /// The element at no distance, by the indices of the band. It is one that is written, if any is.
    centre: Place,
    offsets: HashMap<Place, Vec<i64>>,
    reach: PerLoop<Option<Reach>>,
    pub is_written: bool,
    stores: Stores,
}

pub struct Staging {
    pub windows: Vec<Window>,
    pub body: Vec<Stmt>,
}

/// With `first` for the layers of a nest that has none.
pub fn padded<T: Copy>(own: &[T], first: T) -> PerLoop<T> {
    std::array::from_fn(|at| (at + own.len()).checked_sub(3).map_or(first, |at| own[at]))
}

/// Those that are written come first. `has_layers` if a strip has several.
pub fn groups(
    band: &Band,
    vectors: &[DistanceVector],
    excluded: &VarSet,
    has_layers: bool,
    vars: &mut Vars,
) -> Vec<Group> {
    let (accesses, forms) = (&band.nest.accesses, ClosedForms::of(band.body()));
    let can_be_staged = |&array: &VarId| {
        vars[array].is_array()
            && !vars[array].is_pointee()
            && !matches!(vars[array].rows(), Some(Rows::Listed(_)))
            && matches!(vars[array].origin, Origin::Host(_) | Origin::Local)
            && !vars.volatile.contains(&array)
            && accesses.is_only_indexed(array)
    };
    let mut found = Vec::new();
    for array in (&visit::mentions(band.body()) - excluded).into_iter().filter(can_be_staged) {
        let mut own: Vec<&Access> = accesses.to(array, None).collect();
        own.sort_by_key(|access| !access.is_write);
        let of_array = partition(band, &own, &forms);
        let holds_all = |group: &Group| {
            own.iter().all(|access| group.offsets.contains_key(&access.place)) && group.explains(band, vectors)
        };
        // A window may hold elements that no iteration touches. They are tested if the array is the host's, in one piece.
        let is_safe = |group: &Group| {
            vars[array].host().is_some_and(|host| host.rows.is_none())
                || (own.iter().all(|access| !access.is_conditional) && group.is_box(band))
        };
        found
            .extend(of_array.into_iter().filter(|it| is_safe(it) && (!band.written.contains(&array) || holds_all(it))));
    }
    found
        .iter_mut()
        .filter(|group| group.is_written)
        .for_each(|group| group.stores = group.stores_in(band, has_layers, vars));
    found.sort_by_key(|group| !group.is_written);
    found
}

fn partition(band: &Band, accesses: &[&Access], forms: &ClosedForms) -> Vec<Group> {
    let loops: Vec<Label> = band.loops.iter().map(|member| member.counted.label).collect();
    let mut groups: Vec<(&Access, Group)> = Vec::new();
    for &access in accesses {
        let closed = forms.place(&access.place).filter(|closed| closed.subscripts.iter().all(|it| is_affine(it, band)));
        let Some(closed) = closed else { continue };
        let joined = groups.iter_mut().find_map(|(first, group)| {
            let offset = band.nest.accesses.offset_in_iterations(first, access, &loops)?;
            offset.iter().all(|along| along.abs() <= MOST_OFFSET).then_some((group, offset))
        });
        if let Some((group, offset)) = joined {
            for (reach, along) in group.reach.iter_mut().zip(padded(&offset, 0)) {
                *reach = reach.map(|it| Reach { least: it.least.min(along), greatest: it.greatest.max(along) });
            }
            group.offsets.insert(access.place.clone(), offset);
        } else if groups.len() < MOST_GROUPS_OF_AN_ARRAY {
            let moves = |index| closed.subscripts.iter().any(|subscript| subscript.mentions(index));
            let reach = band.loops.iter().map(|it| moves(it.counted.index).then_some(Reach { least: 0, greatest: 0 }));
            let (reach, is_written) = (padded(&reach.collect::<Vec<_>>(), None), access.is_write);
            let offsets = HashMap::from([(access.place.clone(), vec![0; loops.len()])]);
            groups.push((access, Group { centre: closed, offsets, reach, is_written, stores: Stores::Nothing }));
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

impl Group {
    /// Whether two of its accesses meet only where their offsets say, so that no element has two places in a window.
    fn explains(&self, band: &Band, vectors: &[DistanceVector]) -> bool {
        let moving = &self.reach[3 - band.loops.len()..];
        vectors.iter().filter(|it| band.nest.array(&it.dependence) == self.centre.var).all(|vector| {
            let ends = [vector.dependence.source, vector.dependence.sink];
            let [source, sink] = ends.map(|at| &self.offsets[&band.nest.accesses.all[at].place]);
            (0..moving.len())
                .all(|at| moving[at].is_none() || vector.distances[at].constant() == Some(source[at] - sink[at]))
        })
    }

    /// Whether each subscript moves with one loop at most, so that the window's corners lie within the array too.
    fn is_box(&self, band: &Band) -> bool {
        let moves_with = |subscript: &Expr| band.loops.iter().filter(|it| subscript.mentions(it.counted.index)).count();
        self.centre.subscripts.iter().all(|subscript| moves_with(subscript) <= 1)
    }

    fn stores_in(&self, band: &Band, has_layers: bool, vars: &mut Vars) -> Stores {
        let is_centre = |offset: &[i64]| offset.iter().all(|&along| along == 0);
        let accesses = band.nest.accesses.to(self.centre.var, None);
        let writes_others = accesses.filter(|it| it.is_write).any(|write| !is_centre(&self.offsets[&write.place]));
        let (mut body, own) = (band.body().to_vec(), vars.local("centre", vars[self.centre.var].ty));
        replace(&mut body, vars, |place| self.offsets.get(place).filter(|offset| is_centre(offset)).map(|_| own));
        let (flow, reads_ahead) = (Flow::of(&body), self.offsets.values().any(|it| *it > vec![0; it.len()]));
        let spans_layers = self.reach[0].is_some_and(|it| it.least != it.greatest);
        match flow.assigned.contains(&own) && !writes_others && self.is_skewed(has_layers) {
            true if reads_ahead || flow.exposed.contains(&own) || has_layers || spans_layers => Stores::Each,
            true => Stores::EachUnread,
            false => Stores::Marked,
        }
    }

    /// It moves with every loop, and so has the shape of a tile.
    fn is_skewed(&self, has_layers: bool) -> bool {
        self.reach[usize::from(!has_layers)..].iter().all(Option::is_some)
    }

    /// As `StripWindow` in runtime/kernels/windows.h lays it out.
    pub fn bytes(&self, &Strips { layers, rows, steps, skew, .. }: &Strips, vars: &Vars) -> i64 {
        let Skew { shear, layer_lag, row_lag } = skew;
        let halo = self.reach.map(|reach| reach.map_or(0, |it| it.greatest - it.least));
        let spread =
            if self.is_skewed(layers > 1) { [halo[0], halo[1] + shear * halo[0]] } else { [layers - 1, rows - 1] };
        let extents = [
            layers + halo[0],
            rows + halo[1] + shear * spread[0],
            steps + halo[2] + row_lag * spread[1] + layer_lag * spread[0],
        ];
        let [layers, rows, steps] = std::array::from_fn(|at| self.reach[at].map_or(1, |_| extents[at]));
        let each = vars[self.centre.var].ty.size() + i64::from(self.stores == Stores::Marked);
        layers * rows * (steps | 1) * each + 32
    }
}

/// Puts scalars in place of the groups' accesses.
pub fn stage(band: &Band, groups: Vec<Group>, vars: &mut Vars) -> Staging {
    let (span, mut body, mut windows) = (band.root().stmt.span, band.body().to_vec(), Vec::new());
    let (mut stand_ins, mut marks) = (HashMap::new(), BTreeMap::new());
    for Group { centre, offsets, reach, is_written, stores } in groups {
        let (name, ty) = (vars[centre.var].name.clone(), vars[centre.var].ty);
        let mut distinct: Vec<&Vec<i64>> = offsets.values().collect();
        distinct.sort();
        distinct.dedup();
        let neighbour = |offset: &Vec<i64>| Neighbour {
            offset: offset.clone(),
            value: vars.local(&name, ty),
            is_stored: (stores == Stores::Marked).then(|| vars.local("is_stored", Type::Bool)),
        };
        let neighbours: Vec<Neighbour> = distinct.iter().copied().map(neighbour).collect();
        for (place, offset) in &offsets {
            let Neighbour { value, is_stored, .. } = neighbours[distinct.partition_point(|other| *other < offset)];
            stand_ins.insert(place.clone(), value);
            marks.extend(is_stored.map(|mark| (value, mark)));
        }
        let (element, subscripts) =
            (vars.local("element", ty), centre.subscripts.iter().map(|it| by_trips(it, band, vars)));
        let centre = Place { var: centre.var, subscripts: subscripts.map(Expr::simplified).collect() };
        let mut moves =
            vec![Stmt::set(span, element, Expr::call(Function::Speculated, vec![centre.read(vars)], ty), vars)];
        moves.extend(is_written.then(|| Stmt::assign(span, centre.clone(), vars.read(element), vars)));
        windows.push(Window { array: centre.var, reach, neighbours, stores, moves, element });
    }
    replace(&mut body, vars, |place| stand_ins.get(place).copied());
    visit::lists_mut(&mut body, &mut |list| {
        for stmt in std::mem::take(list) {
            let mark = stmt.target().and_then(|var| marks.get(&var));
            let marking = mark.map(|&mark| Stmt::set(stmt.span, mark, Expr::bool(true), vars));
            list.extend([stmt].into_iter().chain(marking));
        }
    });
    Staging { windows, body }
}

/// An affine subscript in `long` arithmetic, which stays affine for trips outside the loops.
fn by_trips(subscript: &Expr, band: &Band, vars: &Vars) -> Expr {
    let of = |part: &Expr| by_trips(part, band, vars);
    let mut moving = band.loops.iter().map(|it| &it.trips).filter(|trips| subscript.mentions(trips.header.index));
    match (&subscript.unmarked().kind, moving.next()) {
        (ExprKind::Var(_), Some(trips)) => trips.header.index_after(vars.read(trips.trip)),
        (ExprKind::Convert(inner), Some(_)) => of(inner),
        (ExprKind::Unary(op, operand), Some(_)) => Expr::unary(*op, of(operand)),
        (ExprKind::Binary(op, left, right), Some(_)) => Expr::binary(*op, of(left), of(right)),
        _ => subscript.clone().to(Type::LONG),
    }
}

/// Whether [`by_trips`] can spell it: the indices are only added, and multiplied by what does not move.
fn is_affine(subscript: &Expr, band: &Band) -> bool {
    let moves = |part: &Expr| band.loops.iter().any(|member| part.mentions(member.counted.index));
    let is_linear = match &subscript.unmarked().kind {
        ExprKind::Var(_)
        | ExprKind::Unary(UnaryOp::Negate, _)
        | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => true,
        ExprKind::Convert(inner) => inner.ty.is_int() && subscript.ty.is_int() && subscript.ty.size() >= 4,
        ExprKind::Binary(BinaryOp::Mul, left, right) => !(moves(left) && moves(right)),
        _ => false,
    };
    let may_wrap = matches!(subscript.kind, ExprKind::Call(Function::Wrapped(Wrap::Anyhow), _));
    !moves(subscript)
        || (is_linear && !may_wrap && subscript.unmarked().operands().into_iter().all(|it| is_affine(it, band)))
}

/// Reads and assigns a scalar in place of each element for which there is one.
fn replace(body: &mut [Stmt], vars: &Vars, scalar: impl Fn(&Place) -> Option<VarId>) {
    visit::walk_mut(body, &mut |stmt| {
        if let StmtKind::Assign(place, _) = &mut stmt.kind
            && let Some(var) = scalar(place)
        {
            *place = Place::scalar(var);
        }
    });
    visit::rewrite_exprs(body, &mut |part| Some(vars.read(scalar(&Place::of(part)?)?)));
}
