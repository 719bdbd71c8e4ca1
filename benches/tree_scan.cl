/* adamant case 1
about = "A work-efficient scan, whose strides double and halve"
memory.values = { type = "int", size = 2097152, data = "random 1 0 9" }

[[launch]]
kernel = "scan"
global = 1048576
local = 256
args = ["values", "local 2048", "int 512"]
*/
kernel void scan(global int *values, local int *tree, int n)
{
    int lid = get_local_id(0), gid = get_global_id(0), step = 1;
    tree[2 * lid] = values[2 * gid];
    tree[2 * lid + 1] = values[2 * gid + 1];
    for (int active = n >> 1; active > 0; active >>= 1, step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active)
            tree[step * (2 * lid + 2) - 1] += tree[step * (2 * lid + 1) - 1];
    }
    if (lid == 0)
        tree[n - 1] = 0;
    for (int active = 1; active < n; active *= 2) {
        step >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active) {
            int left = step * (2 * lid + 1) - 1, right = left + step, moved = tree[left];
            tree[left] = tree[right];
            tree[right] += moved;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    values[2 * gid] = tree[2 * lid];
    values[2 * gid + 1] = tree[2 * lid + 1];
}
