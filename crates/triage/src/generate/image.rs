//! Images. In a portable kernel their formats and samplers leave no room for rounding.

use super::Generator;
use super::launch::Parameter;
use super::scope::{Place, Scope};
use crate::case::Addressing::{Clamp, ClampToEdge, MirroredRepeat, Repeat};
use crate::case::{
    Argument, ChannelOrder, ChannelType, Element, Filter, Image, ImageKind, Layout, Sampler, Scalar,
};

/// A channel type, with the suffix of its functions and the type of their components.
const FORMATS: [(ChannelType, &str, Scalar); 5] = [
    (ChannelType::Float, "f", Scalar::Float),
    (ChannelType::UnsignedInt8, "ui", Scalar::UInt),
    (ChannelType::UnsignedInt32, "ui", Scalar::UInt),
    (ChannelType::SignedInt16, "i", Scalar::Int),
    (ChannelType::SignedInt32, "i", Scalar::Int),
];

const ROUNDED_FORMATS: [(ChannelType, &str, Scalar); 3] = [
    (ChannelType::Float, "f", Scalar::Float),
    (ChannelType::UnormInt8, "f", Scalar::Float),
    (ChannelType::HalfFloat, "f", Scalar::Float),
];

impl Generator {
    /// An image that is read at coordinates inside and outside it.
    pub(super) fn source_image(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let inexact = self.features.inexact;
        let (channel_type, suffix, scalar) =
            if inexact { self.random.pick(&ROUNDED_FORMATS) } else { self.random.pick(&FORMATS) };
        let size = [self.random.between(1, 40), self.random.between(1, 6)];
        let image = self.image("source", channel_type, size);
        self.pass(parameters, "read_only image2d_t ", "source", image);
        let normalized = inexact && self.random.chance(50);
        let modes = [ClampToEdge, Clamp, Repeat, MirroredRepeat];
        let addressing = self.random.pick(&modes[..if normalized { 4 } else { 2 }]);
        let filter =
            if inexact && self.random.chance(70) { Filter::Linear } else { Filter::Nearest };
        let sampler = Sampler { normalized, addressing, filter };
        self.pass(parameters, "sampler_t ", "sampler", Argument::Sampler(sampler));

        for _ in 0..3 {
            let coordinates = [
                "(int2)((int)x, (int)#)",
                "(int2)((int)x + (int)# - 2, (int)(id / 16))",
                "(int2)((int)(@ % 64u) - 8, (int)(@ % 8u) - 1)",
                "(float2)((float)x * 0.75f - 1.125f, (float)# + 0.5f)",
            ];
            // Integer coordinates are defined only for the plainest samplers.
            let at = if inexact { coordinates[3] } else { self.random.pick(&coordinates) };
            let (parts, width) = self.random.pick(&[("", 4), (".x", 1), (".w", 1), (".zy", 2)]);
            let read = format!("read_image{suffix}(source, sampler, {at}){parts}");
            scope.places.push(Place::new(read, Element { scalar, width }).below(4));
        }
    }

    /// An image in which each work-item writes a texel of its own.
    pub(super) fn target_image(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let (channel_type, suffix, scalar) = self.random.pick(&FORMATS);
        let width = self.shape.global[0];
        let image = self.image("target", channel_type, [width, self.shape.items() / width]);
        self.pass(parameters, "write_only image2d_t ", "target", image);
        let texel = format!("convert_{scalar}4((uint4)(@, @, 7u, h) % 256u)");
        let at = format!("(int2)((int)x, (int)(id / {width}))");
        scope.effects.push(format!("write_image{suffix}(target, {at}, {texel});"));
    }

    fn image(&mut self, name: &str, channel_type: ChannelType, size: [u64; 2]) -> Argument {
        let argument = self.buffer(name, channel_type.scalar().into(), 0);
        let order = self.random.pick(&[ChannelOrder::Rgba, ChannelOrder::Rgba, ChannelOrder::R]);
        let object = self.case.memory.get_mut(name).expect("it has just been added");
        object.layout = Layout::Image(Image { kind: ImageKind::Plane, order, channel_type });
        object.size = size.into();
        argument
    }
}
