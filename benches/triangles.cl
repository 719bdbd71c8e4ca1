/* adamant case 1
about = "Every ray against a list of structures, with early rejection"
memory.triangles = { type = "float", size = 3072, data = "random 1 -1 1" }
memory.depths = { type = "float", size = [256, 128], absolute = 100.0 }

[[launch]]
kernel = "cast"
global = [256, 128]
local = [8, 8]
args = ["triangles", "depths", "int 256"]
*/
typedef struct { float3 corner, u, v; } Triangle;

bool hits(Triangle t, float3 origin, float3 direction, float *depth)
{
    float3 p = cross(direction, t.v), from = origin - t.corner;
    float scale = 1 / dot(t.u, p), a = dot(from, p) * scale;
    if (a < 0 || a > 1)
        return false;
    float3 q = cross(from, t.u);
    float b = dot(direction, q) * scale;
    if (b < 0 || a + b > 1)
        return false;
    *depth = dot(t.v, q) * scale;
    return *depth > 0;
}

kernel void cast(global const Triangle *triangles, global float *depths, int count)
{
    int x = get_global_id(0), y = get_global_id(1);
    float3 direction = normalize((float3)(x - 128, y - 64, 200));
    float nearest = 99, depth;
    for (int i = 0; i < count; i++)
        if (hits(triangles[i], (float3)(0, 0, -4), direction, &depth) && depth < nearest)
            nearest = depth;
    depths[y * 256 + x] = nearest;
}
