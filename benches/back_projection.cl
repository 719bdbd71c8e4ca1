/* adamant case 1
about = "Interpolation at computed places"
memory.views = { type = "float", size = 131072, data = "random 1" }
memory.picture = { type = "float", size = [256, 256], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "project"
global = [256, 256]
local = [16, 16]
args = ["views", "picture", "int 128", "int 1024"]
*/
kernel void project(global const float *views, global float *picture, int count, int bins)
{
    float x = get_global_id(0) - 127.5f, y = get_global_id(1) - 127.5f, sum = 0;
    for (int view = 0; view < count; view++) {
        float angle = M_PI_F * view / count, place = x * cos(angle) + y * sin(angle) + bins / 2;
        int bin = (int)floor(place);
        sum += mix(views[view * bins + bin], views[view * bins + bin + 1], place - bin);
    }
    picture[get_global_id(1) * 256 + get_global_id(0)] = sum;
}
