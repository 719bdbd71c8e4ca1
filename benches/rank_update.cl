/* adamant case 1
about = "A matrix times its own transpose"
memory.a = { type = "float", size = [384, 384], data = "random 1" }
memory.c = { type = "float", size = [384, 384], data = "random 2", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "update"
global = [384, 384]
local = [32, 8]
args = ["a", "c", "float 1.5", "float 0.5", "int 384"]
*/
kernel void update(global const float *a, global float *c, float alpha, float beta, int n)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n) {
        c[i * n + j] *= beta;
        for (int k = 0; k < n; k++)
            c[i * n + j] += alpha * a[i * n + k] * a[j * n + k];
    }
}
