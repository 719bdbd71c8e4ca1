/* adamant case 1
about = "One pass of Floyd and Warshall, which stores under a condition"
memory.distance = { type = "uint", size = [2048, 2048], data = "random 1 1 200" }
memory.via = { type = "uint", size = [2048, 2048] }

[[launch]]
kernel = "relax"
global = [2048, 2048]
local = [16, 16]
args = ["distance", "via", "uint 2048", "uint 77"]
*/
kernel void relax(global uint *distance, global uint *via, uint n, uint k)
{
    uint x = get_global_id(0), y = get_global_id(1);
    uint detour = distance[y * n + k] + distance[k * n + x];
    if (detour < distance[y * n + x]) {
        distance[y * n + x] = detour;
        via[y * n + x] = k;
    }
}
