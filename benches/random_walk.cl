/* adamant case 1
about = "A 64-bit generator and the Box-Muller transform"
memory.ends = { type = "float", size = 16384, absolute = 0.01 }

[[launch]]
kernel = "walk"
global = 16384
local = 64
args = ["ends", "int 128"]
*/
float uniform(ulong *state)
{
    ulong old = *state;
    *state = old * 6364136223846793005ul + 1442695040888963407ul;
    uint bits = rotate((uint)((old >> 18 ^ old) >> 27), (uint)-(old >> 59));
    return ((bits >> 8) + 1) * 0x1p-24f;
}

kernel void walk(global float *ends, int steps)
{
    ulong state = get_global_id(0) * 0x9e3779b97f4a7c15ul + 1;
    float place = 0;
    for (int i = 0; i < steps; i++) {
        float radius = sqrt(-2 * log(uniform(&state)));
        place += radius * cos(2 * M_PI_F * uniform(&state));
    }
    ends[get_global_id(0)] = place;
}
