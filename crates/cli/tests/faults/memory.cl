typedef struct { int cells[4]; int next; } Node;
typedef struct __attribute__((packed)) { char tag; int cells[2]; } Packed;
constant int table[4] = {1, 2, 3, 4};

kernel void global_write(global int *out) {
    out[ID + EITHER(1, 0)] = 1; // out-of-bounds out
}
kernel void global_read_before(global int *out, global const int *in) {
    out[ID] = in[EITHER(ID - 1, max(ID - 1, 0))]; // out-of-bounds in
}
kernel void into_another_buffer(global int *out, global const int *in) {
    if (ID == 0)
        out[0] = in[EITHER(out - in + 1, 1)]; // out-of-bounds in
}
kernel void unused_read(global const int *in) {
    int unused = in[EITHER(64, 63)]; // out-of-bounds in
}
kernel void local_variable(global int *out) {
    local int first[EITHER(31, 32)], second[32];
    first[LID] = 1; // out-of-bounds first
    second[LID] = 2;
}
kernel void local_argument(local int *scratch) {
    scratch[LID + EITHER(1, 0)] = 1; // out-of-bounds scratch
}
kernel void private_array(global int *out) {
    int a[4] = {0}, b[4] = {0};
    out[ID] = a[ID % EITHER(5, 4)] + b[ID % 4]; // out-of-bounds a
}
kernel void private_scalar(global int *out) {
    int x = 1;
    out[ID] = (&x)[EITHER(1, 0)]; // out-of-bounds x
}
kernel void constant_variable(global int *out) {
    out[ID] = table[ID % EITHER(5, 4)]; // out-of-bounds table
}
kernel void constant_buffer(global int *out, constant int *in) {
    out[ID] = in[ID + EITHER(1, 0)]; // out-of-bounds in
}
kernel void array_in_struct(global int *out) {
    Node node = {{0}, 1};
    int *end = &node.cells[4];
    out[ID] = node.cells[ID % EITHER(5, 4)] + end[-1]; // out-of-bounds node
}
kernel void row_of_matrix(global int *out) {
    int grid[3][3] = {0};
    out[ID] = grid[1][ID % EITHER(4, 3)]; // out-of-bounds grid
}
kernel void vector_load(global int *out, global const int *in) {
    out[ID] = vload4(0, in + EITHER(61, 60)).x; // out-of-bounds in
}
kernel void atomic_past_end(global int *out) {
    atomic_inc(out + EITHER(64, 63)); // out-of-bounds out
}
kernel void null_pointer(global int *out) {
    global int *p = EITHER(ID, 0) == 5 ? 0 : out + ID;
    *p = 1; // out-of-bounds
}
kernel void pointer_from_integer(global int *out) {
    *(global int *)((ulong)(out + ID) + EITHER(1ul << 40, 0)) = 1; // out-of-bounds
}
kernel void pointer_kept_in_struct(global int *out) {
    struct { global int *p[2]; } kept = {{out, out}};
    kept.p[ID & 1][ID + EITHER(1, 0)] = 1; // out-of-bounds out
}
kernel void copy_past_end(global const int *in, local int *scratch) {
    event_t event = async_work_group_copy(scratch, in, EITHER(33, 32), 0); // out-of-bounds scratch
    wait_group_events(1, &event);
}
kernel void string_to_print(global int *out) {
    if (ID == 0)
        printf("%.0s", "abc" + EITHER(4, 3)); // out-of-bounds literal
}
kernel void texel_written(write_only image2d_t image) {
    write_imagef(image, (int2)(ID % 8 + EITHER(1, 0), ID / 8), 1.0f); // out-of-bounds image
}
kernel void texel_read(global float *out, read_only image2d_t image) {
    out[ID] = read_imagef(image, (int2)(0, EITHER(8, 7))).x; // out-of-bounds image
}
kernel void texel_sampled(global float *out, read_only image2d_t image) {
    const sampler_t sampler = EITHER(CLK_ADDRESS_NONE, CLK_ADDRESS_CLAMP) | CLK_FILTER_NEAREST;
    out[ID] = read_imagef(image, sampler, (float2)(-1, 0)).x; // out-of-bounds image
}

kernel void misaligned_global(global int *out, global const char *in) {
    out[ID] = *(global const int *)(in + EITHER(2, 4)); // misaligned in
}
kernel void misaligned_vector(global int *out, global const int *in) {
    int4 v = EITHER(*(global const int4 *)(in + 1), vload4(0, in + 1)); // misaligned in
}
kernel void misaligned_private(global int *out) {
    long whole = ID;
    out[ID] = *(int *)((char *)&whole + EITHER(2, 4)); // misaligned whole
}
kernel void packed_member(global int *out, global const Packed *in) {
    global const int *cells = (global const int *)((global const char *)in + 1);
    out[ID] = EITHER(cells, in->cells)[ID & 1]; // misaligned in
}
kernel void aligned_halves(global float *out, global const half *in) {
    out[ID] = EITHER(vloada_half4, vload_half4)(0, in + 1).x; // misaligned in
}

kernel void read_only_buffer(global int *out, global int *fixed) {
    EITHER(fixed, out)[ID] = fixed[0]; // write-to-read-only fixed
}
kernel void read_only_atomic(global int *out, global int *fixed) {
    atomic_inc(EITHER(fixed, out)); // write-to-read-only fixed
}
kernel void constant_by_cast(global int *out) {
    *(global int *)EITHER((ulong)table, (ulong)(out + ID)) = 1; // write-to-read-only table
}
kernel void write_only_buffer(global int *sink) {
    sink[ID] EITHER(+=, =) 1; // read-from-write-only sink
}
