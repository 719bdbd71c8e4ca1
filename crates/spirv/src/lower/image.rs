//! Reading, writing and querying images.

use adamant_ir::{self as ir, BinaryOp, Compare, Edge, ImageField, ImageKind, Value};
use adamant_sema::emit::{Lanes, Machine};
use adamant_sema::{BaseType, Number};
use rspirv::spirv::{ImageChannelDataType, ImageOperands, Op};
use smallvec::smallvec;

use super::function::{Class, INTEGER, Lowerer, Operand};
use super::library::Argument;
use crate::error::{Result, error};
use crate::module::{Id, Instruction};
use crate::types::Scalar;

/// SPIR-V numbers channel orders and types as the API does, but from zero.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_TYPE: u64 = 0x10d0;

const WORD: Class = (
    |it| matches!(it, Scalar::Integer(32) | Scalar::Real(Number::Float | Number::Half)),
    "made of 32-bit integers, floats or halves",
);

struct Image {
    kind: ImageKind,
    /// The image, and then its sampler if it has one.
    arguments: Vec<Argument>,
}

impl Image {
    fn handle(&self) -> Value {
        self.arguments[0].lanes[0]
    }

    fn sizes(&self) -> &'static [ImageField] {
        use ImageField::{ArraySize, Depth, Height, Width};
        match self.kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => &[Width],
            ImageKind::Image1dArray => &[Width, ArraySize],
            ImageKind::Image2d | ImageKind::Image2dDepth => &[Width, Height],
            ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => &[Width, Height, ArraySize],
            ImageKind::Image3d => &[Width, Height, Depth],
        }
    }

    fn channels(&self) -> usize {
        if matches!(self.kind, ImageKind::Image2dDepth | ImageKind::Image2dArrayDepth) {
            1
        } else {
            4
        }
    }
}

impl Lowerer<'_, '_> {
    pub fn image(&mut self, it: Instruction) -> Result<Option<Lanes<Value>>> {
        let lanes = match it.op {
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                let (scalar, width) = self.result(it, WORD)?;
                let texel = self.transfer(it, "read_image", scalar, None)?;
                self.padded(texel, scalar, width)
            }
            Op::ImageWrite => {
                let (scalar, texel) = self.components(it.word(2)?, WORD)?;
                self.transfer(it, "write_image", scalar, Some(texel))?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (image, (scalar, _)) =
                    (self.image_operand(it.word(0)?)?, self.result(it, INTEGER)?);
                let size = |&field| {
                    let size = self.field(&image, field, 0);
                    self.resize(size, scalar.ir(), false)
                };
                image.sizes().iter().map(size).collect()
            }
            Op::ImageQueryOrder | Op::ImageQueryFormat => {
                let image = self.image_operand(it.word(0)?)?;
                smallvec![match it.op {
                    Op::ImageQueryOrder =>
                        self.field(&image, ImageField::ChannelOrder, FIRST_ORDER),
                    _ => self.field(&image, ImageField::ChannelType, FIRST_TYPE),
                }]
            }
            _ => return Ok(None),
        };
        Ok(Some(lanes))
    }

    fn image_operand(&mut self, id: Id) -> Result<Image> {
        let Operand { ty, lanes } = self.operand(id)?;
        let argument =
            |base, index: usize| Argument { base, space: None, lanes: smallvec![lanes[index]] };
        let (kind, access) = match *ty.leaves()? {
            [(_, Scalar::Image(kind, access))]
            | [(_, Scalar::Image(kind, access)), (_, Scalar::Sampler)] => (kind, access),
            _ => return Err(error!("%{id} is not an image")),
        };
        let mut arguments = vec![argument(BaseType::Image(kind, access), 0)];
        arguments.extend((lanes.len() == 2).then(|| argument(BaseType::Sampler, 1)));
        Ok(Image { kind, arguments })
    }

    fn field(&mut self, image: &Image, field: ImageField, first: u64) -> Value {
        let value = self.builder.value(ir::Op::Image(field), &[image.handle()], field.ty());
        if first == 0 { value } else { self.binary_const(BinaryOp::Sub, value, first) }
    }

    /// Some components, cut or filled with zeros to a width.
    fn padded(&mut self, mut lanes: Lanes<Value>, scalar: Scalar, width: usize) -> Lanes<Value> {
        lanes.resize(width, self.constant(scalar.ir(), 0));
        lanes
    }

    /// Reads a texel, or writes the one that is given.
    fn transfer(
        &mut self,
        instruction: Instruction,
        stem: &str,
        scalar: Scalar,
        texel: Option<Lanes<Value>>,
    ) -> Result<Lanes<Value>> {
        let mask = instruction.word(2 + usize::from(texel.is_some())).unwrap_or(0);
        let mut image = self.image_operand(instruction.word(0)?)?;
        let (unit, at) = self.components(instruction.word(1)?, WORD)?;
        let at = self.padded(at, unit, image.sizes().len().next_power_of_two());
        image.arguments.push(Argument::vector(unit.number(true), &at));
        let texel = texel.map(|texel| self.padded(texel, scalar, image.channels()));
        let call = |this: &mut Self, suffix: &str| {
            let texel =
                texel.iter().map(|texel| Argument::vector(scalar.number(suffix == "i"), texel));
            let arguments = Vec::from_iter(image.arguments.iter().cloned().chain(texel));
            this.call_library(&format!("{stem}{suffix}"), &arguments)
        };
        let mask = ImageOperands::from_bits_truncate(mask);
        match scalar {
            Scalar::Real(Number::Half) => return call(self, "h"),
            Scalar::Real(_) => return call(self, "f"),
            _ if mask.contains(ImageOperands::SIGN_EXTEND) => return call(self, "i"),
            _ if mask.contains(ImageOperands::ZERO_EXTEND) => return call(self, "ui"),
            _ => {}
        }

        // The image's format gives the sign. Code that is made for one format loses this branch.
        let first_signed = FIRST_TYPE + ImageChannelDataType::SignedInt8 as u64;
        let distance = self.field(&image, ImageField::ChannelType, first_signed);
        let is_signed = self.compare_const(Compare::ULt, distance, 3);
        let [signed, unsigned, join] = std::array::from_fn(|_| self.builder.add_block());
        self.builder.branch(is_signed, signed, unsigned);
        let mut count = 0;
        for (block, suffix) in [(signed, "i"), (unsigned, "ui")] {
            self.builder.block = block;
            let lanes = call(self, suffix)?;
            self.builder.jump(Edge::new(join, &lanes));
            count = lanes.len();
        }
        self.builder.block = join;
        Ok((0..count).map(|_| self.builder.function.add_param(join, scalar.ir())).collect())
    }
}
