/* adamant case 1
about = "An index summed from products of 32-bit arguments and 64-bit ids, with and without mad24."

[memory.out]
type = "uint2"
size = [3, 2]
# Rows of 6 and planes of 30: 37 + 2 + 6 x + 30 y.
expect = "39*2 45*2 51*2 69*2 75*2 81*2"

[[launch]]
kernel = "padded"
global = [3, 2]
args = ["uint 4", "uint 3", "int 2", "out"]
*/
uint2 place(uint width, uint height, uint i, uint j, uint k)
{
    uint row = width + 2, plane = row * (height + 2), corner = plane + row + 1;
    return (uint2)(plane * k + i + row * j + corner, mad24(plane, k, i) + mad24(row, j, corner));
}

kernel void padded(uint width, uint height, int i, global uint2 *out)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    out[x + 3 * y] = place(width, height, i, x, y);
}
