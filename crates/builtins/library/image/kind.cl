// The functions on images of one kind, under each access qualifier.

#undef COORDINATE
#undef X_OF
#undef LAYER_OF
#undef NEAREST_Y
#undef NEAREST_Z

#if AXES + HAS_LAYERS == 1
#define COORDINATE(type) type
#define X_OF(at) at
#elif AXES + HAS_LAYERS == 2
#define COORDINATE(type) type##2
#define X_OF(at) at.x
#define LAYER_OF(at) at.y
#else
#define COORDINATE(type) type##4
#define X_OF(at) at.x
#define LAYER_OF(at) at.z
#endif

#if AXES == 1
#define NEAREST_Y 0
#else
#define NEAREST_Y nearest_index(at.y, FIELD(HEIGHT), sampler)
#endif

#if HAS_LAYERS
#define NEAREST_Z layer_index(LAYER_OF(at), FIELD(ARRAY_SIZE))
#elif AXES == 3
#define NEAREST_Z nearest_index(at.z, FIELD(DEPTH), sampler)
#else
#define NEAREST_Z 0
#endif

#define IMAGE read_only KIND
#include "query.cl"
#include "read.cl"
#if TAKES_SAMPLER
#include "sample.cl"
#endif
#undef IMAGE

#define IMAGE write_only KIND
#include "query.cl"
#include "write.cl"
#undef IMAGE

#define IMAGE read_write KIND
#include "query.cl"
#include "read.cl"
#include "write.cl"
#undef IMAGE
