//! Making a case of a launch.

use std::collections::HashMap;
use std::sync::Arc;

use adamant_outline::{Description, Shape};
use adamant_triage::Case;
use adamant_triage::case::{
    Argument, Contents, Data, Element, ImageKind, Launch, Layout, Object, Scalar,
};

use crate::session::{Class, Given, Program};
use crate::vendor::{self, Handle, Memory};

/// The parameters of each kernel, as far as our front end can tell them.
pub type Signatures = HashMap<String, Vec<Parameter>>;

#[derive(Clone, Default)]
pub struct Parameter {
    name: String,
    passing: Passing,
    /// The number that it is or points to; or, of a struct, the only kind that it holds.
    element: Option<Element>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Passing {
    #[default]
    Unknown,
    Value,
    Local,
    Object,
}

/// Why a launch is left out. No reason means that it is too large.
type Refusal = Option<&'static str>;

const UNREADABLE: Refusal =
    Some("they used an object that a case cannot describe, or that could not be read");

pub struct Call {
    pub program: Arc<Program>,
    pub launch: Launch,
    pub arguments: Vec<(Option<(Class, Handle)>, Given)>,
    /// The bytes that its case may have.
    pub room: u64,
}

impl Call {
    pub fn case(self, queue: Handle) -> Result<Case, Refusal> {
        let Self { program, mut launch, arguments, room } = self;
        let signatures = program.signatures.get_or_init(|| signatures(&program.case));
        let signature = signatures.get(&launch.kernel).filter(|it| it.len() == arguments.len());
        let mut objects = Objects::default();
        for (index, (object, given)) in arguments.into_iter().enumerate() {
            let parameter = signature.map(|it| it[index].clone()).unwrap_or_default();
            launch.args.push(
                match (object.filter(|_| parameter.passing != Passing::Value), given) {
                    (Some((Class::Memory, handle)), _) => {
                        Argument::Memory(objects.add(handle, &parameter)?)
                    }
                    (Some((Class::Sampler, handle)), _) => {
                        Argument::Sampler(vendor::sampler(handle).ok_or(UNREADABLE)?)
                    }
                    (_, Given::Shared) => return Err(Some("they used shared virtual memory")),
                    (_, Given::Nothing(size))
                        if parameter.passing == Passing::Local || size != size_of::<Handle>() =>
                    {
                        Argument::Local(size as u64)
                    }
                    (_, Given::Nothing(_)) => Argument::Null,
                    (_, Given::Bytes(bytes)) if parameter.passing != Passing::Object => {
                        by_value(bytes, parameter.element)
                    }
                    (_, Given::Bytes(bytes)) if bytes.iter().all(|&byte| byte == 0) => {
                        Argument::Null
                    }
                    (_, Given::Bytes(_)) => return Err(UNREADABLE),
                },
            );
        }
        let mut case = Case { launches: vec![launch], ..program.case.clone() };
        objects.fill(&mut case, queue, room)?;
        Ok(case)
    }
}

fn signatures(case: &Case) -> Signatures {
    let Some(tree) = case.unit().tree() else { return Signatures::new() };
    let parameter = |adamant_outline::Parameter { name, ty }| {
        let (passing, element) = match &ty.shape {
            Shape::Pointer { is_local: true, .. } => (Passing::Local, None),
            Shape::Pointer { pointee, .. } => (Passing::Object, element(pointee)),
            Shape::Image | Shape::Sampler => (Passing::Object, None),
            _ => (Passing::Value, element(&ty)),
        };
        Parameter { name, passing, element }
    };
    let signature = |name: &str| {
        Some((name.into(), tree.parameters(name)?.into_iter().map(parameter).collect()))
    };
    tree.functions().filter_map(signature).collect()
}

fn element(ty: &Description) -> Option<Element> {
    let (_, first) = *ty.scalars.first().filter(|_| ty.shape != Shape::Void)?;
    let width = if let Shape::Number(_, width) = ty.shape { width } else { 1 };
    ty.scalars
        .iter()
        .all(|(_, number)| *number == first)
        .then(|| Element { scalar: first.into(), width })
}

fn size_of_element(element: Element) -> usize {
    element.cells() as usize * element.scalar.bytes()
}

fn by_value(bytes: Vec<u8>, element: Option<Element>) -> Argument {
    match element.filter(|&element| size_of_element(element) == bytes.len()) {
        Some(element) => Argument::Value(
            element,
            element.scalar.decode(&bytes).take(element.width.into()).collect(),
        ),
        None => Argument::Bytes(bytes),
    }
}

/// The distinct buffers and images of a launch.
#[derive(Default)]
struct Objects(Vec<(String, Memory, Option<Element>)>);

impl Objects {
    /// Gives its name.
    fn add(&mut self, handle: Handle, parameter: &Parameter) -> Result<String, Refusal> {
        if let Some((name, ..)) = self.0.iter().find(|(_, memory, _)| memory.handle == handle) {
            return Ok(name.clone());
        }
        let is_plain = |name: &String| {
            !matches!(&name[..], "" | "null")
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let mut names = [parameter.name.clone()]
            .into_iter()
            .filter(is_plain)
            .chain((0..).map(|number| format!("memory{number}")));
        let name =
            names.find(|name| self.0.iter().all(|(taken, ..)| taken != name)).unwrap_or_default();
        self.0.push((name.clone(), Memory::describe(handle).ok_or(UNREADABLE)?, parameter.element));
        Ok(name)
    }

    /// An object gets memory of its own unless another of the launch could see what is written to it.
    fn fill(mut self, case: &mut Case, queue: Handle, room: u64) -> Result<(), Refusal> {
        let mut shared = HashMap::new();
        for index in 0..self.0.len() {
            let (_, memory, element) = &self.0[index];
            let Some((outer, offset)) = memory.within else { continue };
            let overlaps = |other: &Memory| match other.within {
                Some((its_outer, start)) => {
                    its_outer == outer
                        && start < offset + memory.bytes
                        && offset < start + other.bytes
                }
                None => other.handle == outer,
            };
            let is_shared = match memory.image {
                Some((image, _)) => image.kind == ImageKind::LineBuffer,
                None => self
                    .0
                    .iter()
                    .any(|(_, other, _)| other.handle != memory.handle && overlaps(other)),
            };
            if is_shared {
                let buffer =
                    self.add(outer, &Parameter { element: *element, ..Parameter::default() })?;
                shared.insert(
                    self.0[index].0.clone(),
                    Contents::Within { buffer, offset: offset as u64 },
                );
            }
        }
        if shared
            .values()
            .any(|it| matches!(it, Contents::Within { buffer, .. } if shared.contains_key(buffer)))
        {
            return Err(UNREADABLE);
        }
        let own = self.0.iter().filter(|(name, ..)| !shared.contains_key(name));
        if own.map(|(_, memory, _)| memory.bytes as u64).sum::<u64>() > room {
            return Err(None);
        }
        for (name, memory, element) in self.0 {
            let choices = element.into_iter().chain([Scalar::UInt.into(), Scalar::UChar.into()]);
            let element = choices
                .into_iter()
                .find(|&it| memory.bytes.is_multiple_of(size_of_element(it)))
                .ok_or(UNREADABLE)?;
            let mut object = Object::buffer(
                element,
                (memory.bytes / size_of_element(element)) as u64,
                Data::default(),
            );
            if let Some((image, size)) = memory.image.clone() {
                (object.layout, object.size) = (Layout::Image(image), size);
            }
            object.access = memory.access;
            object.contents = match shared.remove(&name) {
                Some(contents) => contents,
                None => Contents::Own(Data::of_bytes(
                    memory.read(queue).ok_or(UNREADABLE)?,
                    object.scalar(),
                )),
            };
            case.memory.insert(name, object);
        }
        Ok(())
    }
}
