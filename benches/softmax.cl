/* adamant case 1
about = "Three passes over a row for each work-item"
memory.in = { type = "float", size = [500, 4096], data = "random 1 -4 4" }
memory.out = { type = "float", size = [500, 4096], relative = 1e-3 }

[[launch]]
kernel = "softmax"
global = 4096
local = 64
args = ["in", "out", "int 500"]
*/
kernel void softmax(global const float *in, global float *out, int columns)
{
    in += get_global_id(0) * columns;
    out += get_global_id(0) * columns;
    float most = -INFINITY, sum = 0;
    for (int i = 0; i < columns; i++)
        most = fmax(most, in[i]);
    for (int i = 0; i < columns; i++) {
        out[i] = exp(in[i] - most);
        sum += out[i];
    }
    for (int i = 0; i < columns; i++)
        out[i] /= sum;
}
