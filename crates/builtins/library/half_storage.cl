// Loads and stores of wider numbers that memory holds as half.

// An aligned vector of three takes the room of four.
#define ALIGNED(width) (width == 3 ? 4 : width)

#define LOAD_HALVES(name, width, stride)                            \
    float##width name(size_t offset, const half *p) {               \
        return convert_float(vload##width(0, p + offset * stride)); \
    }
#define STORE_HALVES(name, type, width, stride, mode)                    \
    void name(type##width data, size_t offset, half *p) {                \
        vstore##width(convert_half##mode(data), 0, p + offset * stride); \
    }

#define STORES_OF_WIDTH(type, width, suffix, mode)                     \
    STORE_HALVES(vstore_half##width##suffix, type, width, width, mode) \
    STORE_HALVES(vstorea_half##width##suffix, type, width, ALIGNED(width), mode)
#define ROUNDED_STORES(type, width)                                                   \
    STORES_OF_WIDTH(type, width, , ) STORES_OF_WIDTH(type, width, _rte, )             \
    STORES_OF_WIDTH(type, width, _rtz, _rtz) STORES_OF_WIDTH(type, width, _rtp, _rtp) \
    STORES_OF_WIDTH(type, width, _rtn, _rtn)
#define HALF_STORAGE(width)                                \
    LOAD_HALVES(vload_half##width, width, width)           \
    LOAD_HALVES(vloada_half##width, width, ALIGNED(width)) \
    ROUNDED_STORES(float, width) ROUNDED_STORES(double, width)

FOR_VECTOR_WIDTHS(HALF_STORAGE)

SPELLED("vload_half vloada_half") float vload_half(size_t offset, const half *p) { return p[offset]; }

#define STORE_ONE(type, suffix, mode)                             \
    SPELLED("vstore_half" #suffix " vstorea_half" #suffix)        \
    void vstore_half##suffix(type data, size_t offset, half *p) { \
        p[offset] = convert_half##mode(data);                     \
    }
#define ROUNDED_STORES_OF_ONE(type)                                         \
    STORE_ONE(type, , ) STORE_ONE(type, _rte, ) STORE_ONE(type, _rtz, _rtz) \
    STORE_ONE(type, _rtp, _rtp) STORE_ONE(type, _rtn, _rtn)

ROUNDED_STORES_OF_ONE(float)
ROUNDED_STORES_OF_ONE(double)
