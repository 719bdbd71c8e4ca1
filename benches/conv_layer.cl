/* adamant case 1
about = "A 3 by 3 convolution over many channels"
memory.in = { type = "float", size = 107648, data = "random 1" }
memory.weights = { type = "float", size = 9216, data = "random 2" }
memory.out = { type = "float", size = 100352, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "layer"
global = [56, 56, 32]
args = ["in", "weights", "out", "int 32", "int 56"]
*/
kernel void layer(global const float *in, global const float *weights, global float *out,
                  int channels, int side)
{
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 3; i++)
                sum += in[(c * (side + 2) + y + j) * (side + 2) + x + i] *
                       weights[((filter * channels + c) * 3 + j) * 3 + i];
    out[(filter * side + y) * side + x] = fmax(sum, 0);
}
