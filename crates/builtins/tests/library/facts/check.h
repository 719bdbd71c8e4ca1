#define FACTS(name) kernel void name(global uchar *failed, global int *scratch)
#define CHECK(truth) if (!(truth)) failed[__LINE__] = 1
// Equal, with zeros told apart and NaNs alike.
#define SAME(a, b) CHECK(isnan(a) ? isnan((double)(b)) : (a) == (b) && signbit(a) == signbit((double)(b)))
#define ALL_SAME(a, b) CHECK(all((a) == (b)))
