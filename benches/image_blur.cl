/* adamant case 1
about = "A blur through a sampler"
requires = ["images"]
memory.in = { type = "unorm_int8", size = [1280, 720], image = "2d", order = "rgba", access = "read_only", data = "random 1" }
memory.out = { type = "unorm_int8", size = [1280, 720], image = "2d", order = "rgba", access = "write_only", absolute = 1.0 }

[[launch]]
kernel = "blur"
global = [1280, 720]
local = [16, 16]
args = ["in", "out"]
*/
constant sampler_t edges = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void blur(read_only image2d_t in, write_only image2d_t out)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            sum += read_imagef(in, edges, at + (int2)(i, j)) * (2 - abs(i)) * (2 - abs(j));
    write_imagef(out, at, sum / 16);
}
