// Addressing along one axis, as "Image Addressing and Filtering" in the specification gives it.

#define ADDRESSING(sampler) (sampler & ADDRESSING_BITS)
#define ADDRESSING_BITS (CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT)
// These modes leave an index outside the image, to read as the border. CLK_ADDRESS_NONE need not,
// but programs that stray past an edge with it run on other devices.
#define HAS_BORDER(sampler) \
    (ADDRESSING(sampler) == CLK_ADDRESS_NONE || ADDRESSING(sampler) == CLK_ADDRESS_CLAMP)
#define IS_LINEAR(sampler) ((sampler & CLK_FILTER_LINEAR) != 0)

static float to_texel_units(float s, int size, uint sampler) {
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT)
        return (s - __adamant_floor(s)) * size;
    if (ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT)
        return ABS(s - 2 * RINT(0.5f * s)) * size;
    return (sampler & CLK_NORMALIZED_COORDS_TRUE) != 0 ? s * size : s;
}

// Repeating leaves an index at most one step outside. The result is inside unless HAS_BORDER.
static int address(int index, int size, uint sampler) {
    int wrapped = index < 0 ? size - 1 : index >= size ? 0 : index;
    int clamped = __adamant_min(__adamant_max(index, 0), size - 1);
    return HAS_BORDER(sampler) ? index : ADDRESSING(sampler) == CLK_ADDRESS_REPEAT ? wrapped : clamped;
}

// Integer coordinates are the index itself.
static int nearest_index(int s, int size, uint sampler) { return address(s, size, sampler); }

static int nearest_index(float s, int size, uint sampler) {
    return address((int)__adamant_floor(to_texel_units(s, size, sampler)), size, sampler);
}

static int layer_index(int layer, int count) { return clamp(layer, 0, count - 1); }
static int layer_index(float layer, int count) { return clamp((int)RINT(layer), 0, count - 1); }

// The two indices that a linear filter blends and, as bits, the weight of the second.
static int3 neighbours(float s, int size, uint sampler) {
    float position = to_texel_units(s, size, sampler) - 0.5f, below = __adamant_floor(position);
    int index = __adamant_min((int)below, size);
    return (int3)(address(index, size, sampler), address(index + 1, size, sampler),
                  as_int(position - below));
}
