/* adamant case 1
about = "y = a x + y, on a million numbers"

[memory.x]
type = "float"
size = 1048576
data = "range 0 1"

[memory.y]
type = "float"
size = 1048576
data = "repeat 10"
expect = "range 10 2.5"

[[launch]]
kernel = "saxpy"
global = 1048576
args = ["float 2.5", "x", "y"]
*/
kernel void saxpy(float a, global const float *x, global float *y)
{
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
