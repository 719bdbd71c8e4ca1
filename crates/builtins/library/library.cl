// The built-in library. It is one translation unit, so a file may use whatever precedes it here.

#include "prelude.h"
#include "math/real.h"
#include "math/coefficients.h"

#include "work_item.cl"
#include "math/huge_angle.cl"

#define TEMPLATE "../integer.cl"
#include "each/integer.h"
#undef TEMPLATE

#define TEMPLATE "../bit_field.cl"
#include "each/integer.h"
#undef TEMPLATE

#define TEMPLATE "../math/representation.cl"
#include "each/real.h"
#undef TEMPLATE

#define TEMPLATE "../math/index.cl"
#include "each/precision.h"
#undef TEMPLATE

#include "math/half.cl"
#include "math/native.cl"

#define TEMPLATE "../common.cl"
#include "each/real.h"
#undef TEMPLATE

#define TEMPLATE "../relational.cl"
#include "each/real.h"
#undef TEMPLATE

#define TEMPLATE "../geometric.cl"
#include "each/precision.h"
#undef TEMPLATE

#define TEMPLATE "../conversion.cl"
#include "each/type.h"
#undef TEMPLATE

#define TEMPLATE "../selection.cl"
#include "each/type.h"
#undef TEMPLATE

#define TEMPLATE "../memory.cl"
#include "each/type.h"
#undef TEMPLATE

#define TEMPLATE "../collective.cl"
#include "each/type.h"
#undef TEMPLATE

#define TEMPLATE "../exchange.cl"
#include "each/type.h"
#undef TEMPLATE

#include "integer_widths.cl"
#include "integer_dot.cl"
#include "geometric_float.cl"
#include "half_storage.cl"
#include "vote.cl"
#include "atomic/index.cl"
#include "image/index.cl"
#include "nvidia.cl"
