/* adamant case 1
about = "A walk of a tree with a private stack"
memory.splits = { type = "float", size = 65536, data = "random 1" }
memory.queries = { type = "float", size = 32768, data = "random 2" }
memory.visited = { type = "int", size = 32768 }

[[launch]]
kernel = "visit"
global = 32768
local = 64
args = ["splits", "queries", "visited", "int 65536"]
*/
kernel void visit(global const float *splits, global const float *queries, global int *visited, int n)
{
    float query = queries[get_global_id(0)];
    int stack[32], depth = 0, count = 0;
    stack[depth++] = 1;
    while (depth > 0) {
        int node = stack[--depth];
        count++;
        if (2 * node >= n)
            continue;
        float beyond = query - splits[node];
        if (beyond < 0.08f)
            stack[depth++] = 2 * node;
        if (beyond > -0.08f)
            stack[depth++] = 2 * node + 1;
    }
    visited[get_global_id(0)] = count;
}
