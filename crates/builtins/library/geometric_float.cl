// The geometric functions that are built on those of float: the fast_ ones, and those of half.

#define FAST_GEOMETRY(type)                                            \
    float fast_length(type p) { return sqrt(dot(p, p)); }              \
    float fast_distance(type a, type b) { return fast_length(a - b); } \
    type fast_normalize(type p) {                                      \
        float square = dot(p, p);                                      \
        return p * (square < FLT_MIN ? 1 : rsqrt(square));             \
    }

FAST_GEOMETRY(float) FAST_GEOMETRY(float2) FAST_GEOMETRY(float3) FAST_GEOMETRY(float4)

#define HALF_GEOMETRY(width)                                                                   \
    half dot(half##width a, half##width b) { return dot(convert_float(a), convert_float(b)); } \
    half length(half##width p) { return length(convert_float(p)); }                            \
    half distance(half##width a, half##width b) {                                              \
        return distance(convert_float(a), convert_float(b));                                   \
    }                                                                                          \
    half##width normalize(half##width p) { return convert_half(normalize(convert_float(p))); }

HALF_GEOMETRY() HALF_GEOMETRY(2) HALF_GEOMETRY(3) HALF_GEOMETRY(4)

half3 cross(half3 a, half3 b) { return convert_half(cross(convert_float(a), convert_float(b))); }
half4 cross(half4 a, half4 b) { return convert_half(cross(convert_float(a), convert_float(b))); }
