// Images. The device compiles a kernel for the formats and samplers of a launch, so that every test
// of a channel order, a channel type or a sampler's bits folds away.

// In the order of ir::ImageField.
enum image_field {
    DATA, ROW_PITCH, SLICE_PITCH, WIDTH, HEIGHT, DEPTH, ARRAY_SIZE, CHANNEL_ORDER, CHANNEL_TYPE,
};

#define FIELD(field) __adamant_image(image, field)
#define ORDER FIELD(CHANNEL_ORDER)
#define TYPE FIELD(CHANNEL_TYPE)

#include "texel.cl"
#include "sampler.cl"

// Each kind's number of filtered axes, and whether it has layers, holds depth and takes a sampler.
#define SHAPE_image1d_t (1, 0, 0, 1)
#define SHAPE_image1d_buffer_t (1, 0, 0, 0)
#define SHAPE_image1d_array_t (1, 1, 0, 1)
#define SHAPE_image2d_t (2, 0, 0, 1)
#define SHAPE_image2d_array_t (2, 1, 0, 1)
#define SHAPE_image2d_depth_t (2, 0, 1, 1)
#define SHAPE_image2d_array_depth_t (2, 1, 1, 1)
#define SHAPE_image3d_t (3, 0, 0, 1)

#define AXES APPLY(COLUMN_1, JOIN(SHAPE_, KIND))
#define HAS_LAYERS APPLY(COLUMN_2, JOIN(SHAPE_, KIND))
#define HOLDS_DEPTH APPLY(COLUMN_3, JOIN(SHAPE_, KIND))
#define TAKES_SAMPLER APPLY(COLUMN_4, JOIN(SHAPE_, KIND))

#define KIND image1d_t
#include "kind.cl"
#undef KIND

#define KIND image1d_buffer_t
#include "kind.cl"
#undef KIND

#define KIND image1d_array_t
#include "kind.cl"
#undef KIND

#define KIND image2d_t
#include "kind.cl"
#undef KIND

#define KIND image2d_array_t
#include "kind.cl"
#undef KIND

#define KIND image2d_depth_t
#include "kind.cl"
#undef KIND

#define KIND image2d_array_depth_t
#include "kind.cl"
#undef KIND

#define KIND image3d_t
#include "kind.cl"
#undef KIND
