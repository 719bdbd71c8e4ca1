//! Edits of everything in a case but its source.

use adamant_outline::options;

use super::draft::Edit;
use crate::Case;
use crate::case::{Argument, Contents, Data, Element, Launch, Layout, Object, Run};

pub(super) fn launches(case: &Case) -> Vec<Edit> {
    let remove = |(index, launch): (usize, &Launch)| {
        let earlier_copies = case.launches[..index].iter().filter(|it| *it == launch).count();
        Edit::of_case(
            index,
            (&launch.kernel, earlier_copies, format!("{:?}", launch.args)),
            move |case| _ = case.launches.remove(index),
        )
    };
    case.launches.iter().enumerate().rev().map(remove).collect()
}

/// Fewer groups, then smaller ones. The second half of a range is reached by an offset.
pub(super) fn work_items(case: &Case) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, launch) in case.launches.iter().enumerate() {
        let axes = launch.global.len();
        let local = launch.local.clone().unwrap_or_else(|| vec![1; axes]);
        let mut add = |identity: (&str, usize, u64), change: &dyn Fn(&mut Launch)| {
            let mut new = launch.clone();
            change(&mut new);
            new.offset.take_if(|offset| offset.iter().all(|&it| it == 0));
            edits.push(Edit::of_case(index, (index, identity), move |case| {
                case.launches[index] = new.clone()
            }));
        };
        add(("one group", 0, 0), &|it| it.global = local.clone());
        for axis in (0..axes).rev() {
            let (global, group) = (launch.global[axis], local[axis].max(1));
            let half = (global / group).div_ceil(2) * group;
            add(("one row", axis, 0), &|it| it.global[axis] = group);
            add(("first half", axis, global), &|it| it.global[axis] = half);
            if half < global {
                add(("second half", axis, global), &|it| {
                    it.global[axis] -= half;
                    let offset = &mut it.offset.get_or_insert_with(|| vec![0; axes])[axis];
                    *offset = offset.saturating_add(half);
                });
            }
        }
        for (axis, &group) in local.iter().enumerate().rev().filter(|(_, group)| **group > 1) {
            for (name, size, identity) in [("one item", 1, 0), ("half a group", group / 2, group)] {
                add((name, axis, identity), &|it| {
                    it.global[axis] = it.global[axis].div_ceil(group) * size;
                    it.local.iter_mut().for_each(|local| local[axis] = size);
                });
            }
        }
        add(("no offset", 0, 0), &|it| it.offset = None);
        if axes > 1 && launch.global[axes - 1] == 1 {
            add(("fewer axes", axes, 0), &|it| {
                [Some(&mut it.global), it.local.as_mut(), it.offset.as_mut()]
                    .into_iter()
                    .flatten()
                    .for_each(|sizes| sizes.truncate(axes - 1));
            });
        }
    }
    edits
}

/// Objects that own their memory and lend it to no other.
fn own_objects(case: &Case) -> impl Iterator<Item = (usize, &String, &Object, &Data)> {
    let is_lent = |name: &String| {
        case.memory
            .values()
            .any(|it| matches!(&it.contents, Contents::Within { buffer, .. } if buffer == name))
    };
    case.memory.iter().enumerate().filter_map(move |(slot, (name, object))| {
        match &object.contents {
            Contents::Own(data) if !is_lent(name) => Some((slot, name, object, data)),
            _ => None,
        }
    })
}

fn change_object(
    name: &str,
    change: impl Fn(&mut Object) + 'static,
) -> impl Fn(&mut Case) + 'static {
    let name = name.to_owned();
    move |case| case.memory.get_mut(&name).into_iter().for_each(&change)
}

/// Cuts objects short, the most drastic way first.
pub(super) fn memory(case: &Case) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (slot, name, object, _) in own_objects(case) {
        let count: u64 = object.size.iter().product();
        let sizes: Vec<Vec<u64>> = match object.layout {
            Layout::Buffer(_) => (0..64)
                .map(|log| 1 << log)
                .take_while(|&it| it < count)
                .map(|it| vec![it])
                .collect(),
            Layout::Image(_) => vec![
                vec![1; object.size.len()],
                object.size.iter().map(|it| it.div_ceil(2)).collect(),
            ],
        };
        for size in sizes {
            edits.push(Edit::of_case(
                slot,
                (name, size.clone()),
                change_object(name, move |object| {
                    object.size = size.clone();
                    let (scalar, cells) = (object.scalar(), object.cells() as usize);
                    let own = match &mut object.contents {
                        Contents::Own(data) => Some(data),
                        Contents::Within { .. } => None,
                    };
                    for data in own
                        .into_iter()
                        .chain(&mut object.expect)
                        .filter(|it| matches!(it, Data::Values(_) | Data::Hex(_)))
                    {
                        *data = Data::list(data.cells(scalar).take(cells));
                    }
                }),
            ));
        }
    }
    edits
}

/// Replaces contents by a pattern, so that less of the user's data is left.
pub(super) fn data(case: &Case) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (slot, name, object, data) in own_objects(case) {
        let scalar = object.scalar();
        let repeat = |cells: Vec<Option<u64>>| {
            Data::Repeat(cells.into_iter().map(|value| Run { value, count: 1 }).collect())
        };
        let one = scalar.round(1.0);
        let first = data.cells(scalar).take(object.cells_each() as usize).collect();
        let patterns = [
            Data::default(),
            repeat(vec![Some(one)]),
            Data::Range { start: one, step: one },
            repeat(first),
        ];
        for (variant, pattern) in patterns.into_iter().enumerate() {
            let change =
                move |object: &mut Object| object.contents = Contents::Own(pattern.clone());
            edits.push(Edit::of_case(slot, (name, variant), change_object(name, change)));
        }
    }
    edits
}

pub(super) fn arguments(case: &Case) -> Vec<Edit> {
    let arguments = case
        .launches
        .iter()
        .enumerate()
        .flat_map(|(index, it)| (0..it.args.len()).map(move |position| (index, position)));
    let mut edits = Vec::new();
    for (slot, (index, position)) in arguments.enumerate() {
        let argument = &case.launches[index].args[position];
        let all =
            |it: Element, value| Argument::Value(it, vec![it.scalar.round(value); it.width.into()]);
        let simpler = match argument {
            Argument::Value(element, _) => vec![all(*element, 0.0), all(*element, 1.0)],
            Argument::Bytes(bytes) => vec![Argument::Bytes(vec![0; bytes.len()])],
            _ => Vec::new(),
        };
        for new in simpler {
            let identity = (index, argument.to_string(), new.to_string());
            edits.push(Edit::of_case(slot, identity, move |case| {
                case.launches[index].args[position] = new.clone()
            }));
        }
    }
    edits
}

/// Removes options, requirements, remarks and expectations.
pub(super) fn settings(case: &Case) -> Vec<Edit> {
    let mut edits = vec![Edit::of_case(0, "about", |case| case.about.clear())];
    edits.push(Edit::of_case(1, "expect", |case| {
        *case = std::mem::take(case).without_expectations()
    }));
    for option in options::split(&case.options).into_iter().map(String::from) {
        let identity = option.clone();
        edits.push(Edit::of_case(edits.len(), identity, move |case| {
            case.options = options::without(&case.options, |it| it == option)
        }));
    }
    for feature in case.requires.iter().cloned() {
        edits.push(Edit::of_case(edits.len(), feature.clone(), move |case| {
            case.requires.retain(|it| *it != feature)
        }));
    }
    edits
}
