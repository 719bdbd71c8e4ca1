typedef struct { char tag; int value; } Padded;
typedef struct { Padded many[40]; } Large;
typedef union { char small; int large; } Either;
typedef struct { short tag; Either either; } Tagged;

int identity(int x) { return x; }
int sign_of(int x) {
    if (x > 0)
        return 1;
    EITHER(, return 0;)
}

kernel void to_branch(global int *out) {
    int x EITHER(, = 0);
    if (x > 3) // uninitialized x
        out[ID] = 1;
}
kernel void to_switch(global int *out) {
    int x EITHER(, = 0);
    switch (x) { case 1: out[ID] = 1; } // uninitialized x
}
kernel void to_address(global int *out, global const int *in) {
    int i EITHER(, = 0);
    out[ID] = in[i]; // uninitialized i
}
kernel void to_global_memory(global float *out) {
    float sum EITHER(, = 0), unused;
    for (int i = 0; i < 4; i++)
        sum += i, unused += i;
    out[ID] = sin(sum); // uninitialized sum
}
kernel void on_one_path(global int *out) {
    int x;
    if (ID != EITHER(40, 64))
        x = 1;
    out[ID] = identity(x); // uninitialized x
}
kernel void in_each_trip(global int *out) {
    for (int i = 0; i < 2; i++) {
        int x;
        if (i < EITHER(1, 2))
            x = 1;
        out[ID] = x; // uninitialized x
    }
}
kernel void past_its_initialiser(global int *out) {
    if (ID == EITHER(3, 64))
        goto late;
    int x = 1;
late:
    out[ID] = x; // uninitialized x
}
kernel void missing_return(global int *out) {
    out[ID] = sign_of(ID); // uninitialized
}
int *cell(int *outer) {
    int inner = *outer;
    return EITHER(&inner, outer);
}
kernel void ended_life(global int *out) {
    int outer = 1;
    out[ID] = *cell(&outer); // uninitialized inner
}
kernel void rest_of_array(global int *out) {
    int a[4] EITHER(, = {1});
    a[0] = 1;
    out[ID] = a[ID % 4]; // uninitialized a
}
kernel void local_memory(global int *out, local int *scratch) {
    if (LID < EITHER(31, 32))
        scratch[LID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = scratch[31 - LID]; // uninitialized scratch
}
kernel void left_by_another_group(global int *out) {
    local int cell;
    if (LID == 0 && get_group_id(0) < EITHER(1, 2))
        cell = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = cell; // uninitialized cell
}
kernel void through_local_memory(global int *out, local int *scratch) {
    int first EITHER(, = 1);
    scratch[LID] = first;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = scratch[31 - LID]; // uninitialized first
}
kernel void local_counter(global int *out) {
    local int count;
    EITHER(, if (LID == 0) count = 0;)
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = atomic_inc(&count); // uninitialized count
}
kernel void single_bits(global int *out) {
    uint flags;
    flags = (flags & ~0xf0u | 0x50) << 4;
    out[ID] = flags >> 8 & EITHER(0x1f, 0x0f); // uninitialized flags
}
kernel void vector_lane(global float *out) {
    float4 v;
    v.xyz = 1;
    v = cross(v * 2, v) + v;
    out[ID] = EITHER(v.w, v.z); // uninitialized v
}
kernel void chosen_operand(global int *out) {
    int unset;
    out[ID] = select(unset, 1, ID + EITHER(0, 1)); // uninitialized unset
}
kernel void skipped_operand(global int *out) {
    int unset;
    if (ID < EITHER(1, 0) && unset) // uninitialized unset
        out[ID] = 1;
}
kernel void member_beside_padding(global Padded *out) {
    Padded p;
    p.tag = 1;
    EITHER(, p.value = 2;)
    if (ID == 0)
        *out = p; // uninitialized p
}
kernel void padding_copied_by_bytes(global char *out) {
    Padded p;
    p.value = 2;
    EITHER(, p.tag = 1;)
    if (ID < sizeof p)
        out[ID] = ((char *)&p)[ID]; // uninitialized p
}
kernel void padding_decides(global int *out) {
    Padded p;
    p.tag = p.value = 1;
    if (((char *)&p)[EITHER(1, 0)]) // uninitialized p
        out[ID] = 1;
}
kernel void large_struct(global Large *wide) {
    Large large;
    for (int i = 0; i < EITHER(39, 40); i++)
        large.many[i].tag = large.many[i].value = i;
    if (ID == 0)
        *wide = large; // uninitialized large
}
kernel void unused_union_bytes(global Tagged *wide, global int *out) {
    Tagged t, copy;
    t.tag = t.either.small = 1;
    wide[ID] = copy = t;
    out[ID] = copy.either.EITHER(large, small); // uninitialized t
}
kernel void fourth_lane(global float3 *wide, local float3 *scratch) {
    if (LID < 8)
        scratch[LID].EITHER(xy, xyz) = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t event = async_work_group_copy(wide + 8 * get_group_id(0), scratch, 8, 0); // uninitialized scratch
    wait_group_events(1, &event);
}
kernel void texel_colour(write_only image2d_t image) {
    float4 colour;
    colour.EITHER(y, x) = 1;
    write_imagef(image, (int2)(ID % 8, ID / 8), colour); // uninitialized colour
}
kernel void to_print(void) {
    int x EITHER(, = 0);
    printf("%.0d", x); // uninitialized x
}

kernel void sum(global int *out) {
    out[ID] = INT_MAX - EITHER(62, 63) + ID; // signed-overflow
}
kernel void difference(global long *wide) {
    wide[ID] = LONG_MIN + EITHER(62, 63) - ID; // signed-overflow
}
kernel void product(global int *out) {
    out[ID] = (EITHER(int, uint))ID * 0x4000000; // signed-overflow
}
kernel void negation(global int *out) {
    out[ID] = -(INT_MIN + EITHER(0, 1) + ID); // signed-overflow
}
kernel void increment(global int *out) {
    EITHER(int, short) x = EITHER(INT_MAX, SHRT_MAX);
    out[ID] = ++x; // signed-overflow
}
kernel void vector_sum(global int *out) {
    int4 v = (int4)(0, 0, INT_MAX, 0);
    out[ID] = EITHER((v + ID), add_sat(v, (int4)ID)).x; // signed-overflow
}
kernel void guarded_sum(global int *out) {
    int big = INT_MAX, i = ID;
    out[ID] = i < EITHER(2, 1) ? big + i : 0; // signed-overflow
}
kernel void folded_sum(global int *out) {
    const int big = INT_MAX;
    out[ID] = big + EITHER(1, 0); // signed-overflow
}
kernel void least_quotient(global int *out) {
    out[ID] = (INT_MIN + EITHER(0, 1)) / (ID * 2 - 1); // signed-overflow
}
kernel void quotient(global int *out) {
    out[ID] = (EITHER(int, float))7 / ID; // division-by-zero
}
kernel void unsigned_remainder(global uint *out) {
    uint unused = 7u % (ID + EITHER(0, 1)); // division-by-zero
}
