global int counter = 3;
int zeroed[4];
global int *pointer = &zeroed[2];
extern int later[];
int later[2] = {8, 9};
atomic_int atomic = ATOMIC_VAR_INIT(4);

int next(void) { static int calls = 10; return calls++; }
int read(const int *p) { return *p; }

int test(void) {
    int mine = 5;
    FACT(read(&counter) == 3 && read(&mine) == 5 && next() == 10 && next() == 11);
    *pointer = 7;
    FACT(zeroed[2] == 7 && zeroed[3] == 0 && later[1] == 9 && *(global int *)&atomic == 4);
    int *either = V(1) ? (int *)&counter : &mine;
    FACT(to_global(either) == &counter && !to_private(either) && !to_local(either));
    either = &mine;
    FACT(*to_private(either) == 5 && to_global(either) == NULL && either == &mine);
    FACT(get_fence(&counter) == CLK_GLOBAL_MEM_FENCE && memory_order_seq_cst != memory_order_relaxed);
    FACT(__OPENCL_C_VERSION__ == CL_VERSION_2_0);
    return 0;
}
