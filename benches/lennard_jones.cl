/* adamant case 1
about = "Forces from a list of neighbours"
memory.places = { type = "float4", size = 16384, data = "random 1 0 20" }
memory.neighbours = { type = "int", size = 2097152, data = "random 2 0 16383" }
memory.forces = { type = "float4", size = 16384, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "force"
global = 16384
local = 128
args = ["places", "neighbours", "forces", "int 128", "float 200"]
*/
kernel void force(global const float4 *places, global const int *neighbours, global float4 *forces,
                  int count, float cutoff)
{
    uint atom = get_global_id(0);
    float3 own = places[atom].xyz, total = 0;
    for (int j = 0; j < count; j++) {
        float3 apart = own - places[neighbours[j * get_global_size(0) + atom]].xyz;
        float square = dot(apart, apart) + 1;
        if (square < cutoff) {
            float inverse = 1 / square, sixth = inverse * inverse * inverse;
            total += apart * inverse * sixth * (1.5f * sixth - 2);
        }
    }
    forces[atom] = (float4)(total, 0);
}
