/* adamant case 1
about = "The eight nearest points, kept in order by insertion"
memory.points = { type = "float2", size = 1024, data = "random 1" }
memory.queries = { type = "float2", size = 4096, data = "random 2" }
memory.reach = { type = "float", size = 4096, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "nearest"
global = 4096
local = 64
args = ["points", "queries", "reach", "int 1024"]
*/
kernel void nearest(global const float2 *points, global const float2 *queries, global float *reach, int n)
{
    float2 query = queries[get_global_id(0)];
    float best[8];
    for (int k = 0; k < 8; k++)
        best[k] = MAXFLOAT;
    for (int i = 0; i < n; i++) {
        float apart = distance(query, points[i]);
        if (apart < best[7]) {
            int k = 7;
            for (; k > 0 && best[k - 1] > apart; k--)
                best[k] = best[k - 1];
            best[k] = apart;
        }
    }
    reach[get_global_id(0)] = best[7];
}
