// Writing texels of an IMAGE. A write outside it is dropped.

static void write_texel(IMAGE image, COORDINATE(int) at, uint4 color) {
    int3 texel = nearest_texel(image, CLK_ADDRESS_NONE, at);
    int size = texel_size(ORDER, TYPE);
    if (contains(image, texel.x, texel.y, texel.z))
        store_channels(texel_address(image, size, texel.x, texel.y, texel.z), size,
                       channel_bits(TYPE), to_memory_order(color, ORDER));
}

#define WRITE(name, type, rgba)                              \
    void name(IMAGE image, COORDINATE(int) at, type color) { \
        write_texel(image, at, encode(rgba, TYPE));          \
    }

#if HOLDS_DEPTH
WRITE(write_imagef, float, (float4)color)
#else
WRITE(write_imagef, float4, color)
WRITE(write_imageh, half4, convert_float(color))
WRITE(write_imagei, int4, color)
WRITE(write_imageui, uint4, color)
#endif
