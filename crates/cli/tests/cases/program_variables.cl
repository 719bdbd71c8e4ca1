/* adamant case 1
about = "Program-scope variables keep their values between kernels, and may point at each other."
options = "-cl-std=CL3.0"
requires = ["__opencl_c_program_scope_global_variables"]

[memory.out]
type = "int"
size = 3
expect = "12 23 35"

[[launch]]
kernel = "add"
global = 3

[[launch]]
kernel = "show"
global = 3
args = ["out"]
*/
constant int primes[] = {2, 3, 5};
global int totals[] = {0, 10, 20, 30};
global int *global tail = &totals[1];

kernel void add(void)
{
    tail[get_global_id(0)] += primes[get_global_id(0)];
}

kernel void show(global int *out)
{
    out[get_global_id(0)] = totals[1 + get_global_id(0)];
}
