// Reading an IMAGE through a sampler.

#define WEIGHT(neighbours) as_float(neighbours.z)
#define BLEND(a, b, weight) fma(b, (float4)weight, a * (1 - weight))

// The filtered channels of one row, not yet scaled or ordered.
static float4 filter_row(IMAGE image, uint sampler, int size, int bits, int3 x, int y, int z) {
    float4 left = decode(fetch(image, sampler, size, (int3)(x.s0, y, z)), ORDER, TYPE, bits);
    float4 right = decode(fetch(image, sampler, size, (int3)(x.s1, y, z)), ORDER, TYPE, bits);
    return BLEND(left, right, WEIGHT(x));
}

static float4 filter_linearly(IMAGE image, uint sampler, COORDINATE(float) at) {
    int size = texel_size(ORDER, TYPE), bits = channel_bits(TYPE);
    int3 x = neighbours(X_OF(at), FIELD(WIDTH), sampler);
#define ROW(y, z) filter_row(image, sampler, size, bits, x, y, z)
#define SLICE(z) BLEND(ROW(y.s0, z), ROW(y.s1, z), WEIGHT(y))
#if AXES == 1
    float4 channels = ROW(0, NEAREST_Z);
#else
    int3 y = neighbours(at.y, FIELD(HEIGHT), sampler);
#if AXES == 2
    int layer = NEAREST_Z;
    float4 channels = SLICE(layer);
#else
    int3 z = neighbours(at.z, FIELD(DEPTH), sampler);
    float4 channels = BLEND(SLICE(z.s0), SLICE(z.s1), WEIGHT(z));
#endif
#endif
    return to_color(channels, ORDER, TYPE);
}

#define SAMPLED(at) sampler, nearest_texel(image, sampler, at)

static float4 sample(IMAGE image, uint sampler, COORDINATE(int) at) {
    return real_texel(image, SAMPLED(at));
}

static float4 sample(IMAGE image, uint sampler, COORDINATE(float) at) {
    if (IS_LINEAR(sampler))
        return filter_linearly(image, sampler, at);
    return real_texel(image, SAMPLED(at));
}

#define READ(result, name, type, value)                               \
    result name(IMAGE image, sampler_t handle, COORDINATE(type) at) { \
        uint sampler = __adamant_sampler_bits(handle);                \
        return value;                                                 \
    }
#define READS(result, name, value) READ(result, name, int, value) READ(result, name, float, value)

#if HOLDS_DEPTH
READS(float, read_imagef, sample(image, sampler, at).x)
#else
READS(float4, read_imagef, sample(image, sampler, at))
READS(half4, read_imageh, convert_half(sample(image, sampler, at)))
READS(int4, read_imagei, as_int4(integer_texel(image, SAMPLED(at), true)))
READS(uint4, read_imageui, integer_texel(image, SAMPLED(at), false))
#endif
