// Vector loads and stores, and copies by a whole work-group.

#define LOAD_COMPONENT(i) p[0x##i]
#define STORE_COMPONENT(i) p[0x##i] = data.s##i
#define LOAD_AND_STORE(width)                                       \
    VECTOR(width) vload##width(size_t offset, const T *p) {         \
        p += offset * width;                                        \
        return (VECTOR(width))(COMPONENTS_##width(LOAD_COMPONENT)); \
    }                                                               \
    void vstore##width(VECTOR(width) data, size_t offset, T *p) {   \
        p += offset * width;                                        \
        COMPONENTS_##width(STORE_COMPONENT);                        \
    }

FOR_VECTOR_WIDTHS(LOAD_AND_STORE)

// Only a hint, and processors' own prefetchers follow a kernel's accesses well.
ANY_WIDTH void prefetch(const global T *p, UNWIDENED size_t count) {}

// Copies `count` elements of `width` scalars, neighbouring work-items taking neighbouring scalars.
static void copy_by_group(T *to, size_t to_stride, const T *from, size_t from_stride, size_t count,
                          size_t width) {
    for (size_t i = get_local_linear_id(); i < count * width; i += GROUP_VOLUME) {
        size_t within = i & (width - 1), start = i - within;
        to[start * to_stride + within] = from[start * from_stride + within];
    }
}

#define COPY(type, to_space, to_stride, from_space, from_stride)                                   \
    event_t async_work_group_strided_copy(to_space type *to, const from_space type *from,          \
                                          size_t count, size_t stride, event_t event) {            \
        copy_by_group((to_space T *)to, to_stride, (const from_space T *)from, from_stride, count, \
                      sizeof(type) / sizeof(T));                                                   \
        return event;                                                                              \
    }                                                                                              \
    event_t async_work_group_copy(to_space type *to, const from_space type *from, size_t count,    \
                                  event_t event) {                                                 \
        return async_work_group_strided_copy(to, from, count, 1, event);                           \
    }
#define COPIES(width) \
    COPY(VECTOR(width), local, 1, global, stride) COPY(VECTOR(width), global, stride, local, 1)

COPIES()
FOR_VECTOR_WIDTHS(COPIES)
