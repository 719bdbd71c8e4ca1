#define PUBLISH(flag, order, scope) atomic_store_explicit(flag, 1, memory_order_##order, memory_scope_##scope)
#define AWAIT(flag, order) while (!atomic_load_explicit(flag, memory_order_##order, memory_scope_device))

global int total[2];

kernel void relaxed_store(global atomic_int *out, global int *wide) {
    if (ID == 9) {
        wide[0] = 1; // data-race wide
        EITHER(PUBLISH(out, relaxed, device), PUBLISH(out, release, device));
    } else {
        AWAIT(out, acquire);
        wide[ID + 1] = wide[0]; // data-race wide
    }
}
kernel void relaxed_load(global atomic_int *out, global int *wide) {
    if (ID == 0) {
        wide[0] = 1; // data-race wide
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
        PUBLISH(out, relaxed, device);
    } else {
        AWAIT(out, relaxed);
        EITHER(, atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device));
        wide[ID] = wide[0]; // data-race wide
    }
}
kernel void narrow_scope(global atomic_int *out, global int *wide) {
    if (ID == 0) {
        wide[0] = 1; // data-race wide
        EITHER(PUBLISH(out, release, work_group), PUBLISH(out, release, device));
    } else {
        AWAIT(out, acquire);
        wide[ID] = wide[0]; // data-race wide
    }
}
kernel void written_after_release(global atomic_int *out, global int *wide) {
    if (ID == 0) {
        wide[1] = 1;
        EITHER(atomic_store(out, 1), );
        wide[0] = 1; // data-race wide
        EITHER(, atomic_store(out, 1));
    } else if (ID == 40) {
        AWAIT(out, seq_cst);
        wide[2] = wide[0] + wide[1]; // data-race wide
    }
}
kernel void handed_along(global atomic_int *out, global int *wide) {
    if (ID == 0)
        wide[0] = 1; // data-race wide
    else
        AWAIT(out + ID - 1, acquire);
    if (ID == 63)
        wide[1] = wide[0]; // data-race wide
    atomic_store_explicit(out + ID, 1, ID == EITHER(50, 64) ? memory_order_relaxed : memory_order_release);
}
kernel void across_sub_groups(global int *out, local int *scratch) {
    scratch[LID] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[LID] = ID; // data-race scratch
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = scratch[LID ^ EITHER(16, 8)]; // data-race scratch
}
kernel void part_of_sub_group(global int *out) {
    if (LID < EITHER(8, 16))
        out[ID] = sub_group_reduce_add(1); // barrier-divergence
}
kernel void part_of_reduction(global int *out) {
    if (LID < EITHER(16, 32))
        out[ID] = work_group_any(1) * 0; // barrier-divergence
}
kernel void broadcast(global int *out) {
    int x;
    if (LID % 16 == 3)
        x = 1;
    out[ID] = sub_group_broadcast(x, EITHER(2, 3)); // uninitialized x
}
kernel void program_variable(void) {
    if (LID == 0)
        total[get_group_id(0) * EITHER(0, 1)] = ID; // data-race total
}
void set(int *anywhere, int index) {
    anywhere[index] = to_local(anywhere) != 0; // out-of-bounds cells
}
kernel void generic_pointer(global int *out) {
    local int cells[32];
    set(out, ID);
    set(cells, LID + EITHER(1, 0));
}
