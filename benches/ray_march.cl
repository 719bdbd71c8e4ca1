/* adamant case 1
about = "Sphere tracing, where rays leave the loop one by one"
memory.shades = { type = "float", size = [640, 400], absolute = 1.0 }

[[launch]]
kernel = "march"
global = [640, 400]
local = [8, 8]
args = ["shades"]
*/
float distance_to_scene(float3 p)
{
    float3 cell = p - 4 * floor(p / 4) - 2;
    float box = length(fmax(fabs(cell) - 0.6f, 0)) - 0.1f;
    return fmin(fmin(box, length(cell) - 0.8f), p.y + 3 + 0.2f * native_sin(p.x));
}

kernel void march(global float *shades)
{
    int x = get_global_id(0), y = get_global_id(1);
    float3 direction = normalize((float3)(x - 320, 200 - y, 400));
    float travelled = 0;
    int steps = 0;
    for (; steps < 48 && travelled < 30; steps++) {
        float clear = distance_to_scene(travelled * direction);
        if (clear < 0.002f)
            break;
        travelled += clear;
    }
    shades[y * get_global_size(0) + x] = steps / 48.0f * exp(-0.05f * travelled);
}
