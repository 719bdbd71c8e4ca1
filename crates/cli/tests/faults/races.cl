kernel void missing_barrier(global int *out, local int *scratch) {
    scratch[LID] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[LID] = ID; // data-race scratch
    EITHER(, barrier(CLK_LOCAL_MEM_FENCE);)
    out[ID] = scratch[31 - LID]; // data-race scratch
}
kernel void overwritten_while_read(global int *out, local int *scratch) {
    for (int i = 0; i < 2; i++) {
        scratch[LID] = i; // data-race scratch
        barrier(CLK_LOCAL_MEM_FENCE);
        out[ID] = scratch[31 - LID]; // data-race scratch
        EITHER(, barrier(CLK_LOCAL_MEM_FENCE);)
    }
}
kernel void last_reader_writes(global int *out) {
    local int cell;
    if (LID == 0)
        cell = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = cell; // data-race cell
    EITHER(, barrier(CLK_LOCAL_MEM_FENCE);)
    if (LID == 31)
        cell = 1; // data-race cell
}
kernel void local_fence_for_global(global int *out, global int *wide) {
    wide[ID] = ID; // data-race wide
    barrier(EITHER(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
    out[ID] = wide[ID ^ 1]; // data-race wide
}
kernel void global_fence_for_local(global int *out, local int *scratch) {
    if (LID == 0)
        scratch[0] = 1; // data-race scratch
    barrier(EITHER(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    out[ID] = scratch[0]; // data-race scratch
}
kernel void barrier_between_groups(global int *out, global int *wide) {
    wide[ID] = ID; // data-race wide
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[ID] = wide[ID ^ EITHER(32, 16)]; // data-race wide
}
kernel void two_writers(global int *out) {
    out[EITHER(LID, ID)] = ID; // data-race out
}
kernel void neighbouring_bytes(global char *out) {
    if (ID == 1)
        *(global short *)(out + EITHER(4, 64)) = 0x7f7f; // data-race out
    out[ID] = 1; // data-race out
}
kernel void aliased_arguments(global int *out, global int *alias) {
    out[ID] = alias[EITHER(63 - ID, ID)] + 1; // data-race
}
kernel void lost_update(global int *out) {
    EITHER(out[0]++, atomic_inc(out)); // data-race out
}
kernel void read_beside_atomics(global int *out, global int *wide) {
    atomic_inc(wide + get_group_id(0)); // data-race wide
    EITHER(, barrier(CLK_GLOBAL_MEM_FENCE);)
    if (LID == 31)
        out[ID] = wide[get_group_id(0)]; // data-race wide
}
kernel void same_value(global int *out) {
    if (ID < EITHER(64, 1))
        out[0] = 7; // note data-race out
}
kernel void same_value_read_back(global int *out, global int *wide) {
    wide[EITHER(0, ID)] = 7; // note data-race wide
    out[ID] = wide[EITHER(0, ID)];
}
kernel void one_texel(write_only image2d_t image) {
    write_imagef(image, (int2)(ID % 8, EITHER(0, ID / 8)), (float4)ID); // data-race image
}
kernel void copy_not_awaited(global int *out, global const int *in, local int *scratch) {
    scratch[LID] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t event = async_work_group_copy(scratch, in, 32, 0); // data-race scratch
    EITHER(, wait_group_events(1, &event);)
    out[ID] = scratch[31 - LID]; // data-race scratch
    EITHER(wait_group_events(1, &event);, )
}
kernel void last_group_sums(global int *out, global int *wide) {
    local int is_last;
    wide[ID] = ID; // data-race wide
    EITHER(, mem_fence(CLK_GLOBAL_MEM_FENCE);)
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LID == 0)
        is_last = atomic_inc(out) == 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last) {
        out[1 + LID] = wide[ID ^ 32]; // data-race wide
        EITHER(, if (LID == 0) out[0] = 0;)
    }
}
kernel void one_of_two_locks(global int *out, global int *wide) {
    volatile global int *lock = out + EITHER(ID % 2, 0);
    for (bool done = false; !done;)
        if ((done = atomic_cmpxchg(lock, 0, 1) == 0)) {
            wide[0] += ID + 1; // data-race wide
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
        }
}

kernel void some_reach(local int *scratch) {
    if (EITHER(LID, get_group_id(0)) == 0)
        barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
}
kernel void unequal_trips(void) {
    for (int i = 0; i < EITHER(LID % 2, 1) + 1; i++)
        barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
}
void synchronise(void) {
    barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
}
kernel void two_callers(global int *out) {
    if (EITHER(LID, get_group_id(0)) & 1) {
        out[ID] = 1;
        synchronise();
    } else {
        synchronise();
        out[ID] = 2;
    }
}
kernel void unequal_copies(global const int *in, local int *scratch) {
    event_t event = async_work_group_copy(scratch, in + EITHER(LID % 2, 1), 8, 0); // barrier-divergence
    wait_group_events(1, &event);
}
kernel void never_awaited(global const int *in, local int *scratch) {
    event_t event = async_work_group_copy(scratch, in, 8, 0); // unfinished-copy
    EITHER(, wait_group_events(1, &event);)
}
