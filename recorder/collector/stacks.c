#include "recorder/collector/stacks.h"
#include "recorder/probe/arch/arch.h"

static frame_id named_frame(struct stacks *stacks, module_id module, enum frame_kind kind, const char *name)
{
    uint64_t *id = map_put(&stacks->named_frames, map_hash_pair(map_hash_text(name), module));
    if (!*id)
        *id = namer_frame(stacks->namer, &(struct frame){.module = module, .kind = kind}, name);
    return (frame_id)*id;
}

frame_id stacks_entry(struct stacks *stacks, module_id module, const char *name)
{
    return named_frame(stacks, module, FRAME_ENTRY, name);
}

_Static_assert(MAX_STACK_FRAMES == 1024, "the text below gives the limit");

static frame_id frame_of(struct stacks *stacks, uint64_t key)
{
    switch (key) {
    case FRAME_TOO_DEEP:
        return named_frame(stacks, 0, FRAME_CUT, "(stack cut: more than 1024 frames)");
    case FRAME_NO_UNWIND_DATA:
        return named_frame(stacks, 0, FRAME_CUT, "(stack cut: no unwind data)");
    case FRAME_CALLERS_NOT_RECORDED:
        return named_frame(stacks, 0, FRAME_CUT, "(stack cut: record with --free-stacks for the callers)");
    default:
        break;
    }
    if (key_module(key) > stacks->last_module)
        key = FRAME_GENERATED_CODE;
    uint64_t *id = map_put(&stacks->frames, key);
    if (!*id) {
        struct frame frame = {key_module(key), key & FRAME_WAS_INTERRUPTED ? FRAME_INTERRUPTED : FRAME_RETURN,
                              key & ((1ULL << KEY_MODULE_SHIFT) - 1)};
        *id = namer_frame(stacks->namer, &frame, NULL);
    }
    return (frame_id)*id;
}

static bool is_own(const struct stacks *stacks, uint64_t key)
{
    return stacks->probe_module && key_module(key) == stacks->probe_module;
}

uint64_t stacks_caller(const struct stacks *stacks, const struct thread_stack *stack)
{
    uint32_t top = stack->depth;
    while (top && is_own(stacks, stack->keys[top]))
        top--;
    return stack->keys[top];
}

/* What a child is found by: a frame's key, or an entry frame's id under this bit. */
static const uint64_t entry_key = 1ULL << 62;

/* The child that was found moves to the front of its siblings. */
static stack_id find_child(struct stacks *stacks, stack_id parent, uint64_t key)
{
    struct stack_node *nodes = stacks->nodes.at;
    for (stack_id *link = &nodes[parent].first_child, child; (child = *link); link = &nodes[child].next_sibling)
        if (nodes[child].key == key) {
            *link = nodes[child].next_sibling;
            nodes[child].next_sibling = nodes[parent].first_child;
            return nodes[parent].first_child = child;
        }
    return 0;
}

static stack_id add_child(struct stacks *stacks, stack_id parent, stack_id child, uint64_t key)
{
    stacks->nodes.at[child] = (struct stack_node){key, 0, stacks->nodes.at[parent].first_child};
    return stacks->nodes.at[parent].first_child = child;
}

/* Defines the frames beyond `defined`, and `entry` on top of them, as one chain. */
static stack_id extend(struct stacks *stacks, struct thread_stack *stack, frame_id entry)
{
    frame_id frames[STACK_CAPACITY];
    size_t count = 0;
    for (uint32_t i = stack->defined + 1; i <= stack->depth; i++)
        if (!is_own(stacks, stack->keys[i]))
            frames[count++] = frame_of(stacks, stack->keys[i]);
    if (entry)
        frames[count++] = entry;
    stack_id last = namer_stacks(stacks->namer, stack->ids[stack->defined], frames, count), next = last - count + 1;
    array_resize(&stacks->nodes, last + 1);
    for (uint32_t i = stack->defined + 1; i <= stack->depth; i++)
        stack->ids[i] = is_own(stacks, stack->keys[i]) ? stack->ids[i - 1]
                                                       : add_child(stacks, stack->ids[i - 1], next++, stack->keys[i]);
    stack->defined = stack->depth;
    return entry ? add_child(stacks, stack->ids[stack->depth], last, entry_key | entry) : last;
}

stack_id stacks_define(struct stacks *stacks, struct thread_stack *stack, frame_id entry)
{
    if (!stacks->nodes.count)
        array_resize(&stacks->nodes, 1);
    for (; stack->defined < stack->depth; stack->defined++) {
        uint64_t key = stack->keys[stack->defined + 1];
        stack_id caller = stack->ids[stack->defined],
                 id = is_own(stacks, key) ? caller : find_child(stacks, caller, key);
        if (!id && !is_own(stacks, key))
            return extend(stacks, stack, entry);
        stack->ids[stack->defined + 1] = id;
    }
    stack_id top = stack->ids[stack->depth];
    return !entry ? top : find_child(stacks, top, entry_key | entry) ?: extend(stacks, stack, entry);
}

stack_id stacks_define_caller(struct stacks *stacks, uint64_t key, frame_id entry)
{
    struct thread_stack stack = {.depth = 2};
    stack_set_frame(&stack, 1, FRAME_CALLERS_NOT_RECORDED);
    stack_set_frame(&stack, 2, key);
    return stacks_define(stacks, &stack, entry);
}

void stacks_mark_module(struct stacks *stacks, module_id module, enum module_trait trait)
{
    if (module >= stacks->module_traits.count)
        array_resize(&stacks->module_traits, module + 1);
    stacks->module_traits.at[module] |= module ? trait : 0;
}

/* Whether a frame is the program's own: in the executable, or in a module that led to the frame at `entered`. */
static bool is_callback(const struct stacks *stacks, const struct thread_stack *stack, uint32_t entered,
                        module_id module)
{
    if (stacks_module_is(stacks, module, MODULE_IS_SYSTEM | MODULE_IS_LIBRARY))
        return false;
    for (uint32_t i = 1; i < entered; i++)
        if (key_module(stack->keys[i]) == module)
            return true;
    return stacks_module_is(stacks, module, MODULE_IS_PROGRAM);
}

/* Finds the wrapper and the library that the stack has entered and not called back from. */
static void place_site(const struct stacks *stacks, const struct thread_stack *stack, struct site_facts *facts)
{
    uint32_t wrapper = 0, library = 0, depth = stack->depth;
    if (ARCH_UNWINDS_FROM_WRAPPER && depth && is_own(stacks, stack->keys[depth]))
        depth--;
    module_id previous = 0;
    for (uint32_t i = 1; i <= depth; i++) {
        module_id module = key_module(stack->keys[i]);
        if (module == previous)
            continue;
        previous = module;
        facts->of_mpi |= stacks_module_is(stacks, module, MODULE_IS_MPI);
        if (module == stacks->probe_module)
            wrapper = wrapper ?: i;
        else if (stacks_module_is(stacks, module, MODULE_IS_LIBRARY))
            library = library ?: i;
        else if ((wrapper || library) && is_callback(stacks, stack, library ?: wrapper, module))
            wrapper = library = facts->of_mpi = 0;
    }
    facts->call = (uint32_t)stack->hashes[depth] | 1;
    facts->within = wrapper ? (uint32_t)stack->hashes[wrapper - 1] | 1 : 0;
    /* The program's MPI calls may come through the library's bindings, and the probe tells which are nested. */
    facts->of_library = library && facts->class != CLASS_MPI && facts->class != CLASS_USER;
}

static site_id new_site(struct stacks *stacks, struct thread_stack *stack, struct site site, const char *type)
{
    site_id id = namer_site(stacks->namer, &site, type);
    array_resize(&stacks->facts, id + 1);
    stacks->facts.at[id] = (struct site_facts){
        .stack = site.stack, .caller = key_module(stacks_caller(stacks, stack)), .class = site.class};
    place_site(stacks, stack, &stacks->facts.at[id]);
    return id;
}

site_id stacks_site(struct stacks *stacks, struct thread_stack *stack, frame_id entry, enum object_class class,
                    const char *type)
{
    uint64_t *known =
        map_put(&stacks->sites, map_hash_pair(stack_hash(stack, entry), (type ? map_hash_text(type) : 0) + class));
    if (!*known)
        *known = new_site(stacks, stack, (struct site){stacks_define(stacks, stack, entry), class}, type);
    return (site_id)*known;
}

site_id stacks_site_of_literal(struct stacks *stacks, struct thread_stack *stack, frame_id entry,
                               enum object_class class, const char *type)
{
    uint64_t key = map_hash_pair(stack_hash(stack, entry), (uintptr_t)type * CLASS_COUNT + class);
    site_id site = (site_id)map_get(&stacks->sites, key);
    if (!site) {
        site = stacks_site(stacks, stack, entry, class, type);
        *map_put(&stacks->sites, key) = site;
    }
    return site;
}

static union known_site as_known(const struct stacks *stacks, site_id site, uint64_t size)
{
    struct site_sizes sizes = stacks->facts.at[site].sizes;
    bool is_simple = sizes.step && !(sizes.step & (sizes.step - 1)) && sizes.smallest < 1 << KNOWN_SIZE_BITS;
    return (union known_site){
        {site, is_simple ? sizes.smallest : size, is_simple ? __builtin_ctzll(sizes.step) : ONLY_THIS_SIZE}};
}

union known_site stacks_note_size(struct stacks *stacks, site_id site, uint64_t size)
{
    struct site_facts *facts = &stacks->facts.at[site];
    struct site_sizes old = facts->sizes;
    if (size < old.smallest || (old.step ? (size - old.smallest) % old.step : size != old.smallest)) {
        site_sizes_add(&facts->sizes, size);
        if (!facts->sizes_changed)
            array_push(&stacks->resized, site);
        facts->sizes_changed = true;
    }
    return as_known(stacks, site, size);
}

union known_site stacks_heap_site(struct stacks *stacks, struct thread_stack *stack, frame_id entry, uint64_t size)
{
    uint64_t *bits = map_put(&stacks->sites, stack_hash(stack, entry));
    union known_site known = {.bits = *bits};
    if (!known.site) {
        site_id site = new_site(stacks, stack, (struct site){stacks_define(stacks, stack, entry), CLASS_HEAP}, NULL);
        stacks->facts.at[site].sizes.smallest = size;
        namer_site_sizes(stacks->namer, site, stacks->facts.at[site].sizes);
        known = as_known(stacks, site, size);
        *bits = known.bits;
    } else if (!site_expects_size(known, size)) {
        known = stacks_note_size(stacks, known.site, size);
        *bits = known.bits;
    }
    return known;
}

void stacks_flush_sizes(struct stacks *stacks)
{
    array_each(site, &stacks->resized) {
        stacks->facts.at[*site].sizes_changed = false;
        namer_site_sizes(stacks->namer, *site, stacks->facts.at[*site].sizes);
    }
    stacks->resized.count = 0;
}
