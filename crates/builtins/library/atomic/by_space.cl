// The atomic functions on T, for local memory and for the rest.

#define SPACE local
#define SCOPE WORK_GROUP_SCOPE
#include "legacy.cl"
#include "c11.cl"
#undef SPACE
#undef SCOPE

#define SCOPE SYSTEM_SCOPE
#define SPACE global
#include "legacy.cl"
#undef SPACE
#define SPACE generic
#include "c11.cl"
#undef SPACE
#undef SCOPE
