//! Finds a short test on the loops' lengths that holds where another candidate gains.

/// What the first comparison of a test must gain on average over all points, and so on. There are no more.
const LEAST_GAINS: [f64; 3] = [0.001, 0.001, 0.005];
/// Measures are compared with powers of two, up to this one.
const MOST_DOUBLINGS: usize = 48;

/// One case. Each measure is given by the greatest power of two that it reaches.
pub struct Point<'a> {
    pub doublings: &'a [u32],
    /// Negative for a loss.
    pub gain: f64,
}

/// One of the measures is below a power of two, or is not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub measure: usize,
    pub is_below: bool,
    pub doublings: u32,
}

/// Where all the bounds hold.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub bounds: Vec<Bound>,
}

impl Region {
    /// Grows around the point that gains most, one bound at a time, each of which is then moved to suit the others.
    pub fn of_most_gain(points: &[Point]) -> Region {
        let mut region = Region::default();
        let Some(seed) = points.iter().reduce(|best, it| if it.gain > best.gain { it } else { best }) else {
            return region;
        };
        for _ in 0..LEAST_GAINS.len() {
            region.tighten(points, seed);
            for _ in 0..region.bounds.len() {
                let (before, gain) = (region.clone(), region.gain(points));
                region.bounds.remove(0);
                region.tighten(points, seed);
                if region.gain(points) < gain - LEAST_GAINS[before.bounds.len() - 1] * points.len() as f64 {
                    region = before;
                    region.bounds.rotate_left(1);
                }
            }
        }
        region.bounds.sort_by_key(|bound| (bound.measure, bound.is_below));
        region
    }

    pub fn holds(&self, doublings: &[u32]) -> bool {
        self.bounds.iter().all(|bound| (doublings[bound.measure] < bound.doublings) == bound.is_below)
    }

    pub fn gain(&self, points: &[Point]) -> f64 {
        points.iter().filter(|point| self.holds(point.doublings)).map(|point| point.gain).sum()
    }

    /// Adds the bound that gains most and keeps the seed, if one gains enough.
    fn tighten(&mut self, points: &[Point], seed: &Point) {
        let inside: Vec<&Point> = points.iter().filter(|point| self.holds(point.doublings)).collect();
        let whole: f64 = inside.iter().map(|point| point.gain).sum();
        let (mut best, mut most) = (None, whole + LEAST_GAINS[self.bounds.len()] * points.len() as f64);
        for measure in 0..seed.doublings.len() {
            let mut gains = [0.0; MOST_DOUBLINGS + 1];
            inside.iter().for_each(|it| gains[(it.doublings[measure] as usize).min(MOST_DOUBLINGS)] += it.gain);
            let mut below = 0.0;
            for (doublings, gain) in (1..).zip(&gains[..MOST_DOUBLINGS]) {
                below += gain;
                let is_below = seed.doublings[measure] < doublings;
                let kept = if is_below { below } else { whole - below };
                if kept > most {
                    (best, most) = (Some(Bound { measure, is_below, doublings }), kept);
                }
            }
        }
        self.bounds.extend(best);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_corner_that_gains_is_found_among_losses() {
        let lengths: Vec<[u32; 3]> = (0..20 * 20 * 3).map(|at| [at % 20, at / 20 % 20, at / 400]).collect();
        let gain = |it: &[u32; 3]| if it[0] < 6 && it[1] >= 11 { 1.0 } else { -0.5 };
        let points: Vec<Point> = lengths.iter().map(|it| Point { doublings: it, gain: gain(it) }).collect();
        let wanted =
            [Bound { measure: 0, is_below: true, doublings: 6 }, Bound { measure: 1, is_below: false, doublings: 11 }];
        assert_eq!(Region::of_most_gain(&points).bounds, wanted);
    }
}
