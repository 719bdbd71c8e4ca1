/* adamant case 1
about = "One step of butterflies, with places found by division"
memory.values = { type = "float", size = 2097152, data = "random 1", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "butterfly"
global = 1048576
local = 256
args = ["values", "int 64"]
*/
kernel void butterfly(global float *values, int span)
{
    uint id = get_global_id(0), low = 2 * span * (id / span) + id % span;
    float a = values[low], b = values[low + span];
    values[low] = a + b;
    values[low + span] = a - b;
}
