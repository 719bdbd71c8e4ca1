// A work-item's place in the launch, its group and its sub-group; fences and barriers.

// In the order of ir::Query.
enum query {
    GLOBAL_ID, LOCAL_ID, GROUP_ID, GLOBAL_SIZE, LOCAL_SIZE, ENQUEUED_LOCAL_SIZE, NUM_GROUPS,
    GLOBAL_OFFSET, WORK_DIM, MAX_SUB_GROUP_SIZE,
};

#define QUERY __adamant_query
#define ALONG(axis, query, beyond) \
    (axis == 0 ? QUERY(query, 0) : axis == 1 ? QUERY(query, 1) : axis == 2 ? QUERY(query, 2) : beyond)
#define VOLUME(size) (QUERY(size, 0) * QUERY(size, 1) * QUERY(size, 2))
#define LINEAR(id, size) (id(0) + QUERY(size, 0) * (id(1) + QUERY(size, 1) * id(2)))
#define LOCAL_INDEX(axis) QUERY(LOCAL_ID, axis)
#define GLOBAL_INDEX(axis) (QUERY(GLOBAL_ID, axis) - QUERY(GLOBAL_OFFSET, axis))

uint get_work_dim(void) { return (uint)QUERY(WORK_DIM, 0); }
size_t get_global_id(uint axis) { return ALONG(axis, GLOBAL_ID, 0); }
size_t get_local_id(uint axis) { return ALONG(axis, LOCAL_ID, 0); }
size_t get_group_id(uint axis) { return ALONG(axis, GROUP_ID, 0); }
size_t get_global_offset(uint axis) { return ALONG(axis, GLOBAL_OFFSET, 0); }
size_t get_global_size(uint axis) { return ALONG(axis, GLOBAL_SIZE, 1); }
size_t get_local_size(uint axis) { return ALONG(axis, LOCAL_SIZE, 1); }
size_t get_num_groups(uint axis) { return ALONG(axis, NUM_GROUPS, 1); }
SINCE_2_0 size_t get_enqueued_local_size(uint axis) { return ALONG(axis, ENQUEUED_LOCAL_SIZE, 1); }
SINCE_2_0 size_t get_global_linear_id(void) { return LINEAR(GLOBAL_INDEX, GLOBAL_SIZE); }
SINCE_2_0 size_t get_local_linear_id(void) { return LINEAR(LOCAL_INDEX, LOCAL_SIZE); }

#define GROUP_VOLUME ((uint)VOLUME(LOCAL_SIZE))
#define SUB_GROUP_WIDTH ((uint)QUERY(MAX_SUB_GROUP_SIZE, 0))
#define SUB_GROUPS_IN(items) (((uint)(items) + SUB_GROUP_WIDTH - 1) / SUB_GROUP_WIDTH)

uint get_max_sub_group_size(void) { return SUB_GROUP_WIDTH; }
uint get_num_sub_groups(void) { return SUB_GROUPS_IN(GROUP_VOLUME); }
uint get_enqueued_num_sub_groups(void) { return SUB_GROUPS_IN(VOLUME(ENQUEUED_LOCAL_SIZE)); }
uint get_sub_group_id(void) { return (uint)get_local_linear_id() / SUB_GROUP_WIDTH; }
uint get_sub_group_local_id(void) { return (uint)get_local_linear_id() % SUB_GROUP_WIDTH; }

uint get_sub_group_size(void) {
    return __adamant_min(SUB_GROUP_WIDTH, GROUP_VOLUME - get_sub_group_id() * SUB_GROUP_WIDTH);
}

void barrier(cl_mem_fence_flags flags) {
    if (flags == CLK_LOCAL_MEM_FENCE)
        __adamant_barrier(1, 0);
    else
        __adamant_barrier(1, 1);
}

// Programs use these to publish data to other work-groups, as GPUs allow.
SPELLED("mem_fence read_mem_fence write_mem_fence") void mem_fence(cl_mem_fence_flags flags) {
    if (flags == CLK_LOCAL_MEM_FENCE)
        __adamant_fence(WORK_GROUP_SCOPE);
    else
        __adamant_fence(SYSTEM_SCOPE);
}

static void fence_beyond_group(memory_scope scope) {
    if (scope == memory_scope_device || scope == memory_scope_all_svm_devices)
        __adamant_fence(SYSTEM_SCOPE);
}

SINCE_2_0 void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    __adamant_fence(WORK_GROUP_SCOPE);
    fence_beyond_group(scope);
}

SINCE_2_0 void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

SINCE_2_0 void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence_beyond_group(scope);
    barrier(flags);
}

// A shuffle is also a barrier of the sub-group.
void sub_group_barrier(cl_mem_fence_flags flags) { __adamant_shuffle(0, 0u); }

SINCE_2_0 void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence_beyond_group(scope);
    sub_group_barrier(flags);
}

// Each work-item has done its share of an asynchronous copy by the time that call returns.
void wait_group_events(int count, event_t *events) { __adamant_barrier(1, 1); }
