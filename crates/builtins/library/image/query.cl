// The size and format of an IMAGE, and where its texels lie.

int get_image_channel_order(IMAGE image) { return FIELD(CHANNEL_ORDER); }
int get_image_channel_data_type(IMAGE image) { return FIELD(CHANNEL_TYPE); }
int get_image_width(IMAGE image) { return FIELD(WIDTH); }

#if AXES >= 2
int get_image_height(IMAGE image) { return FIELD(HEIGHT); }
#endif

#if AXES == 2
int2 get_image_dim(IMAGE image) { return (int2)(FIELD(WIDTH), FIELD(HEIGHT)); }
#elif AXES == 3
int get_image_depth(IMAGE image) { return FIELD(DEPTH); }
int4 get_image_dim(IMAGE image) { return (int4)(FIELD(WIDTH), FIELD(HEIGHT), FIELD(DEPTH), 0); }
#endif

#if HAS_LAYERS
size_t get_image_array_size(IMAGE image) { return FIELD(ARRAY_SIZE); }
#endif

// z is a slice or a layer. An axis that the image lacks is ignored.
static global uchar *texel_address(IMAGE image, int size, int x, int y, int z) {
    ulong offset = (long)x * size;
#if AXES >= 2
    offset += y * FIELD(ROW_PITCH);
#endif
#if AXES == 3 || HAS_LAYERS
    offset += z * FIELD(SLICE_PITCH);
#endif
    return FIELD(DATA) + offset;
}

static bool contains(IMAGE image, int x, int y, int z) {
    return (uint)x < (uint)FIELD(WIDTH)
#if AXES >= 2
        && (uint)y < (uint)FIELD(HEIGHT)
#endif
#if AXES == 3
        && (uint)z < (uint)FIELD(DEPTH)
#endif
        ;
}

// The texel nearest to a coordinate.
#define NEAREST(type)                                                                        \
    static int3 nearest_texel(IMAGE image, uint sampler, COORDINATE(type) at) {              \
        return (int3)(nearest_index(X_OF(at), FIELD(WIDTH), sampler), NEAREST_Y, NEAREST_Z); \
    }

NEAREST(int)
NEAREST(float)
