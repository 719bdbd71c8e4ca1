// Reading single texels of an IMAGE.

static uint4 fetch(IMAGE image, uint sampler, int size, int3 at) {
    bool is_inside = contains(image, at.x, at.y, at.z);
    return load_words(texel_address(image, size, at.x, at.y, at.z), size,
                      !HAS_BORDER(sampler) || is_inside);
}

static float4 real_texel(IMAGE image, uint sampler, int3 at) {
    uint4 words = fetch(image, sampler, texel_size(ORDER, TYPE), at);
    return to_color(decode(words, ORDER, TYPE, channel_bits(TYPE)), ORDER, TYPE);
}

#define UNSAMPLED(at) CLK_ADDRESS_NONE, nearest_texel(image, CLK_ADDRESS_NONE, at)

#if HOLDS_DEPTH

float read_imagef(IMAGE image, COORDINATE(int) at) { return real_texel(image, UNSAMPLED(at)).x; }

#else

static uint4 integer_texel(IMAGE image, uint sampler, int3 at, bool is_signed) {
    uint4 words = fetch(image, sampler, texel_size(ORDER, TYPE), at);
    return to_color_order(unpack(words, channel_bits(TYPE), is_signed), ORDER, 1);
}

float4 read_imagef(IMAGE image, COORDINATE(int) at) { return real_texel(image, UNSAMPLED(at)); }
half4 read_imageh(IMAGE image, COORDINATE(int) at) { return convert_half(read_imagef(image, at)); }
uint4 read_imageui(IMAGE image, COORDINATE(int) at) { return integer_texel(image, UNSAMPLED(at), false); }

int4 read_imagei(IMAGE image, COORDINATE(int) at) {
    return as_int4(integer_texel(image, UNSAMPLED(at), true));
}

#endif
