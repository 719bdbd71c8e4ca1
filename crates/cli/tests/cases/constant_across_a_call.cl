/* adamant case 1
about = "NVIDIA's assembler negated the wrong operand of `width - x` once it learnt a call's constant."

[memory.out]
type = "int"
size = 8
expect = "5 4 3 2 1 0 0 0"

[[launch]]
kernel = "test"
global = 8
args = ["out"]
*/
__attribute__((noinline)) int room(int width, int x, int least) {
    return max(width - x, least);
}

kernel void test(global int *out) {
    int x = get_global_id(0);
    out[x] = room(5, x, out[x]);
}
