/* adamant case 1
about = "Sums of floats by compare-and-exchange"
memory.cells = { type = "int", size = 524288, data = "random 1 0 9999" }
memory.weights = { type = "float", size = 524288, data = "random 2" }
memory.sums = { type = "float", size = 10000, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "deposit"
global = 524288
local = 128
args = ["cells", "weights", "sums"]
*/
kernel void deposit(global const int *cells, global const float *weights, volatile global uint *sums)
{
    size_t i = get_global_id(0);
    uint old = sums[cells[i]], seen;
    while ((seen = atomic_cmpxchg(sums + cells[i], old, as_uint(as_float(old) + weights[i]))) != old)
        old = seen;
}
