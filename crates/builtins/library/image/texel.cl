// Texel formats. A texel is read as up to four words, which hold its channels in memory order;
// those are filtered, and only then scaled and put in the order red, green, blue, alpha.

#define T float
#define EACH_CHANNEL(f, v) f(v.x), f(v.y), f(v.z), f(v.w)

static int channel_bits(int type) {
    bool is_byte = type == CLK_UNORM_INT8 || type == CLK_SNORM_INT8 || type == CLK_SIGNED_INT8 ||
                   type == CLK_UNSIGNED_INT8;
    bool is_word = type == CLK_FLOAT || type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32;
    return is_byte ? 8 : is_word ? 32 : 16;
}

static int texel_size(int order, int type) {
    bool has_one = order == CLK_R || order == CLK_A || order == CLK_INTENSITY ||
                   order == CLK_LUMINANCE || order == CLK_DEPTH;
    return channel_bits(type) >> (has_one ? 3 : order == CLK_RG || order == CLK_RA ? 2 : 1);
}

#define IS_SNORM(type) (type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16)
#define IS_FLOATING(type) (type == CLK_FLOAT || type == CLK_HALF_FLOAT)
#define IS_SRGB(order) (order == CLK_sRGBA || order == CLK_sBGRA)
// The channel that stands for 1.0 in a normalised type.
#define FULL_SCALE(type)                                                 \
    (type == CLK_UNORM_INT8 ? 255.0f : type == CLK_SNORM_INT8 ? 127.0f : \
     type == CLK_UNORM_INT16 ? 65535.0f : 32767.0f)

// A texel outside the image is all zeros, which in every order is the border colour.
static uint4 load_words(global uchar *texel, int size, bool is_inside) {
    global uint *p = (global uint *)texel;
    uint x = 0, y = 0, z = 0, w = 0;
    if (is_inside) {
        if (size == 1)
            x = *texel;
        else if (size == 2)
            x = *(global ushort *)texel;
        else
            x = p[0];
        if (size >= 8)
            y = p[1];
        if (size == 16)
            z = p[2], w = p[3];
    }
    return (uint4)(x, y, z, w);
}

// Each channel starts at the word that holds it. Shifts count modulo 32, which finds it there.
static uint4 unpack(uint4 words, int bits, bool is_signed) {
    uint4 raised = (uint4)(words.x << -bits,
                           (bits == 32 ? words.y : words.x) << -2 * bits,
                           (bits == 32 ? words.z : bits == 16 ? words.y : words.x) << -3 * bits,
                           bits == 32 ? words.w : bits == 16 ? words.y : words.x);
    return is_signed ? as_uint4(as_int4(raised) >> -bits) : raised >> -bits;
}

static void store_channels(global uchar *texel, int size, int bits, uint4 channels) {
    global uint *p = (global uint *)texel;
    if (bits != 32) {
        channels &= (1u << bits) - 1;
        channels.xy = channels.even | channels.odd << bits;
        channels.x |= bits == 8 ? channels.y << 16 : 0;
    }
    if (size == 1)
        *texel = channels.x;
    else if (size == 2)
        *(global ushort *)texel = channels.x;
    else
        p[0] = channels.x;
    if (size >= 8)
        p[1] = channels.y;
    if (size == 16)
        p[2] = channels.z, p[3] = channels.w;
}

// From and to a scale of 255.
static float srgb_to_linear(float channel) {
    float base = FMA(channel, 1 / (255 * 1.055f), 0.055f / 1.055f);
    float x = SQRT(base) - 1;
    float curve = 255 * base * base * FMA(x, srgb_polynomial(x), 1);
    return channel < 11 ? channel * (1 / 12.92f) : channel == 255 ? 255 : curve;
}

#define HALF_CHANNEL(channel) (float)as_half((ushort)channel)
#define SIGNED_CHANNEL(channel) (float)(int)channel
#define LINEAR_CHANNEL(i) srgb_to_linear(numbers.s##i)

// The channels as numbers, not yet divided by FULL_SCALE.
static float4 decode(uint4 words, int order, int type, int bits) {
    if (type == CLK_FLOAT)
        return as_float4(words);
    uint4 channels = unpack(words, bits, IS_SNORM(type));
    if (type == CLK_HALF_FLOAT)
        return (float4)(EACH_CHANNEL(HALF_CHANNEL, channels));
    if (IS_SNORM(type))
        channels = as_uint4(max(as_int4(channels), 1 - (1 << (bits - 1))));
    float4 numbers = (float4)(EACH_CHANNEL(SIGNED_CHANNEL, channels));
    if (IS_SRGB(order))
        numbers.xyz = (float3)(COMPONENTS_3(LINEAR_CHANNEL));
    return numbers;
}

// `one` is the alpha of an order that has none.
static uint4 to_color_order(uint4 c, int order, uint one) {
    switch (order) {
    case CLK_RGBA: case CLK_sRGBA: return c;
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_ABGR: return c.wzyx;
    case CLK_RG: return (uint4)(c.xy, 0, one);
    case CLK_RA: return (uint4)(c.x, 0, 0, c.y);
    case CLK_A: return (uint4)(0, 0, 0, c.x);
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return (uint4)(c.xxx, one);
    default: return (uint4)(c.x, 0, 0, one);
    }
}

static uint4 to_memory_order(uint4 c, int order) {
    switch (order) {
    case CLK_BGRA: return c.zyxw;
    case CLK_ARGB: return c.wxyz;
    case CLK_ABGR: case CLK_A: return c.wzyx;
    case CLK_RA: return c.xwyz;
    default: return c;
    }
}

static float4 to_color(float4 numbers, int order, int type) {
    if (!IS_FLOATING(type))
        numbers *= 1 / FULL_SCALE(type);
    return as_float4(to_color_order(as_uint4(numbers), order, as_uint(1.0f)));
}

// Rounds to the nearest integer from `least` to `greatest`, in the low bits of the result.
static uint quantize(float x, float least, float greatest) {
    x = least < 0 && x != x ? 0 : x;
    x = x > least ? x : least;
    return as_uint(AT_MOST(x, greatest) + ROUNDER);
}

#define TO_HALF_CHANNEL(x) as_ushort((half)x)
#define TO_NORMALIZED_CHANNEL(x) quantize(x * scale, least, scale)

static uint4 encode(float4 color, int type) {
    if (type == CLK_FLOAT)
        return as_uint4(color);
    if (type == CLK_HALF_FLOAT)
        return (uint4)(EACH_CHANNEL(TO_HALF_CHANNEL, color));
    float scale = FULL_SCALE(type), least = IS_SNORM(type) ? -1 - scale : 0;
    return (uint4)(EACH_CHANNEL(TO_NORMALIZED_CHANNEL, color));
}

static uint4 encode(int4 color, int type) {
    int greatest = (int)(UINT_MAX >> (33 - channel_bits(type)));
    return as_uint4(clamp(color, ~greatest, greatest));
}

static uint4 encode(uint4 color, int type) { return min(color, UINT_MAX >> -channel_bits(type)); }

#undef T
