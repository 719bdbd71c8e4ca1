/* adamant case 1
about = "Far more values than registers, in unrolled private arrays, live across a barrier."

[memory.in]
type = "float"
size = 24
data = "range 1 1"

[memory.out]
type = "float"
size = 20
# The products of the lower triangle of 1..24 sum to (300 * 300 + 4900) / 2 = 47450, and each is
# raised by the id and by the id of the mirror image, which make 19.
expect = "repeat 53150"

[[launch]]
kernel = "triangle"
global = 20
local = 20
args = ["in", "out"]
*/
#define N 24

kernel void triangle(global const float *in, global float *out)
{
    local float ids[20];
    float terms[N], products[N * (N + 1) / 2];
    int id = get_local_id(0);
    #pragma unroll
    for (int i = 0; i < N; i++)
        terms[i] = in[i];
    #pragma unroll
    for (int i = 0; i < N; i++) {
        #pragma unroll
        for (int j = 0; j <= i; j++)
            products[i * (i + 1) / 2 + j] = terms[i] * terms[j] + id;
    }
    ids[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    #pragma unroll
    for (int k = 0; k < N * (N + 1) / 2; k++)
        sum += products[k] + ids[19 - id];
    out[id] = sum;
}
