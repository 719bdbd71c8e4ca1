//! The shape of the launch, and the names by which a work-item knows its place in it.
//!
//! The launch is seen as a picture `width` wide: `x` and `y` are the work-item's column and row, and
//! `id` its number. With groups, `lx`, `ly` and `lid` are the same within its group of `n`.

use super::scope::{Place, Scope, UINT};
use super::tree::Node;
use super::{Features, Generator};
use crate::case::{Element, Scalar};
use crate::random::Random;

/// Most launches stay near this many work-items, so that the reference interpreter is quick.
pub(super) const USUAL_ITEMS: u64 = 320;
/// A large one has enough for a runtime to cut it into tiles for several threads.
const MOST_ITEMS: u64 = 6000;
/// The largest group that every GPU takes.
const LARGEST_GROUP: u64 = 256;

pub(super) struct Shape {
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub offset: Option<Vec<u64>>,
}

impl Shape {
    pub fn new(random: &mut Random, features: Features) -> Self {
        let axes = random.weighted(&[(5, 1), (4, 2), (1, 3)]);
        let is_large = features.plain && random.chance(if features.groups { 8 } else { 25 });
        let (most_items, most_groups) = if is_large { (MOST_ITEMS, 90) } else { (USUAL_ITEMS, 3) };
        let is_round = random.chance(if features.plain { 70 } else { 50 });
        let (mut global, mut local) = (Vec::<u64>::new(), Vec::new());
        for axis in 0..axes {
            let room = (most_items / global.iter().product::<u64>()).max(1);
            let size = match (axis, is_round) {
                (0, true) if axes == 1 => random.pick(&[1, 2, 4, 8, 16, 32, 64, 64, 128, 256]),
                (0, true) if is_large => random.pick(&[16, 64, 64]),
                (0, true) => random.pick(&[1, 4, 8, 8, 16, 16, 32]),
                (0, false) => random.between(2, 70),
                (_, true) => random.pick(&[1, 2, 4, 4, 8, 16]),
                (_, false) => random.pick(&[1, 2, 2, 3, 4, 5, 8, 16]),
            };
            let size = size.min(room).min(LARGEST_GROUP / local.iter().product::<u64>());
            let groups = match is_large {
                true if axis + 1 == axes => (room / size).min(most_groups) * 3 / 4 + 1,
                _ if size < 8 && axis == 0 => random.between(1, (room / size).min(24)),
                _ => random.between(1, (room / size).min(3)),
            };
            let cut = if features.non_uniform_groups { random.up_to(size - 1) } else { 0 };
            global.push(size * groups - cut);
            local.push(size);
        }
        let offset = random.chance(25).then(|| offsets(random, axes));
        Self { global, local, offset }
    }

    pub fn items(&self) -> u64 {
        self.global.iter().product()
    }

    pub fn group_size(&self) -> u64 {
        self.local.iter().product()
    }

    pub fn groups(&self) -> Vec<u64> {
        self.global.iter().zip(&self.local).map(|(global, &local)| global.div_ceil(local)).collect()
    }
}

/// The far offsets make ids cross 2³⁰, 2³¹ and 2³².
pub(super) fn offsets(random: &mut Random, axes: usize) -> Vec<u64> {
    let far = (1 << random.between(30, 32)) - random.pick(&[9, 9, 7000]);
    (0..axes).map(|_| random.weighted(&[(4, 0), (4, 3), (4, 16), (2, 1000), (3, far)])).collect()
}

/// `coordinate(first) + size(first) * (coordinate(first + 1) + …)`
pub(super) fn linear(
    axes: std::ops::Range<usize>,
    coordinate: impl Fn(usize) -> String,
    size: impl Fn(usize) -> String,
) -> String {
    let mut axes = axes.rev();
    let outer = |inner, axis| format!("{} + {} * ({inner})", coordinate(axis), size(axis));
    axes.next().map_or("0".into(), |last| axes.fold(coordinate(last), outer))
}

impl Generator {
    /// A size of the launch, as a constant or as the argument that holds it.
    fn size(&mut self, name: &str, value: u64) -> String {
        if self.random.chance(60) { name.into() } else { value.to_string() }
    }

    pub(super) fn count(&mut self) -> String {
        self.size("count", self.shape.items())
    }

    pub(super) fn width(&mut self) -> String {
        self.size("width", self.shape.global[0])
    }

    pub(super) fn height(&mut self) -> String {
        self.size("height", self.shape.items() / self.shape.global[0])
    }

    pub(super) fn id_places(&mut self, scope: &mut Scope) {
        let index = Element::from(self.index);
        let mut queries =
            vec![("global_id", false), ("global_size", true), ("global_offset", true)];
        scope.places.extend(["id", "x", "y"].map(|name| Place::new(name, index)));
        scope.places.push(Place::new("count", index).uniform_if(true));
        if self.features.groups {
            scope
                .places
                .extend([Place::new("lid", index), Place::new("n", index).uniform_if(true)]);
            queries.extend([("local_id", false), ("group_id", true)]);
            queries.extend([("local_size", true), ("num_groups", true)]);
        }
        if self.features.sub_groups {
            let names = ["get_sub_group_id()", "get_sub_group_local_id()", "get_sub_group_size()"];
            scope.places.extend(names.map(|name| Place::new(name, UINT)));
        }
        for _ in 0..if self.features.plain { 1 } else { 2 } {
            let ((query, uniform), axis) = (self.random.pick(&queries), self.random.up_to(2));
            let place = Place::new(format!("(ulong)get_{query}({axis})"), Scalar::ULong.into());
            scope.places.push(place.uniform_if(uniform));
        }
    }

    pub(super) fn declare_ids(&mut self) -> Vec<Node> {
        let (index, axes, shape) = (self.index, self.shape.global.len(), &self.shape);
        let constant = self.random.chance(40);
        let query = |what: &str, axis: usize| format!("({index})get_{what}({axis})");
        let from_groups = self.features.groups && !self.features.non_uniform_groups;
        let from_groups = from_groups && self.random.chance(30);
        let local_size = |axis: usize| match constant && !self.features.non_uniform_groups {
            true => shape.local[axis].to_string(),
            false => query("local_size", axis),
        };
        let position = |axis: usize| match &shape.offset {
            _ if from_groups => {
                let (group, item) = (query("group_id", axis), query("local_id", axis));
                format!("({group} * {} + {item})", local_size(axis))
            }
            None => query("global_id", axis),
            Some(offset) if constant && !self.features.second_launch => {
                format!("({index})(get_global_id({axis}) - {})", offset[axis])
            }
            Some(_) => format!("({index})(get_global_id({axis}) - get_global_offset({axis}))"),
        };
        let size = |axis: usize| match constant {
            true => shape.global[axis].to_string(),
            false => query("global_size", axis),
        };
        let width = self.random.pick(&[size(0), "width".into()]);
        let id = if axes == 1 { "x".into() } else { format!("y * {width} + x") };
        let mut lines =
            vec![("x", position(0)), ("y", linear(1..axes, position, size)), ("id", id)];
        if self.features.groups {
            lines.extend([
                ("lx", query("local_id", 0)),
                ("ly", linear(1..axes, |axis| query("local_id", axis), local_size)),
                ("lid", format!("ly * {} + lx", local_size(0))),
                ("n", (0..axes).map(local_size).collect::<Vec<_>>().join(" * ")),
            ]);
        }
        let declare = |(name, value)| Node::text(format!("const {index} {name} = {value};"));
        lines.into_iter().map(declare).collect()
    }

    /// A test that most work-items pass, at the top of a kernel that has no barrier.
    pub(super) fn guard(&mut self) -> Node {
        let [width, height] = [self.width(), self.height()];
        let limit = self.random.between(self.shape.global[0] / 2 + 1, self.shape.global[0]);
        let test = self.random.pick(&[
            format!("x >= {limit}"),
            format!("id + {} >= count", limit / 3),
            "id + trips >= count".into(),
            format!("x >= {width} || y >= {height}"),
            format!("x < 1 || x + 1 >= {width} || y + 1 > {height}"),
            format!("x == 0 || x == {width} - 1 || (y == 0 && {height} > 1)"),
        ]);
        Node::text(format!("if ({test}) return;"))
    }

    /// A test of the work-item's place: true of none, some or all of a vector.
    pub(super) fn id_condition(&mut self) -> String {
        let (name, size) = match self.random.up_to(6) {
            0..=2 if self.features.groups => ("lid", self.shape.group_size()),
            3 => ("y", self.shape.items() / self.shape.global[0]),
            0 | 4 => ("x", self.shape.global[0]),
            _ => ("id", self.shape.items()),
        };
        let limit = match self.random.up_to(9) {
            0 | 1 => "0".into(),
            2 | 3 => "trips".into(),
            4 => (1 << self.random.up_to(size.ilog2().into())).to_string(),
            _ => self.random.up_to(size).to_string(),
        };
        format!("({name} {} {limit})", self.relation())
    }
}
