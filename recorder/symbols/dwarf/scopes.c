#include "recorder/symbols/dwarf/scopes.h"

#include "format/base/map.h"
#include "format/base/memory.h"
#include "recorder/symbols/spans.h"

/* A function or an inlined call. */
struct code_scope {
    Dwarf_Die die;
    uint32_t caller; /* a function is its own */
    bool indexed;
    struct spans inlined; /* of a function, at every depth */
};

struct code_unit {
    Dwarf_Off offset;
    enum { UNREAD, READ_TOP, READ_ALL } progress;
    Dwarf_Die die, contents;
    struct spans functions;
};

struct scopes {
    Dwarf *dwarf;
    ARRAY(struct code_unit) units;
    struct map unit_numbers; /* from 1, by offset */
    /* Values are inverted indices. Every unit with a copy of an inline function claims the one that the linker kept,
     * which is the first. */
    struct spans unit_spans;
    bool all_units_listed, met_split_unit;
    ARRAY(struct code_scope) list;
    struct code_place place;
};

static void add_live_span(struct spans *spans, uint64_t low, uint64_t high, uint32_t value)
{
    if (low > DISCARDED_ADDRESS)
        spans_add(spans, low, high, value);
}

static bool add_ranges(struct spans *spans, Dwarf_Die *die, uint32_t value)
{
    size_t before = spans->list.count;
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        add_live_span(spans, low, high, value);
    return spans->list.count > before;
}

static uint32_t unit_index(struct scopes *scopes, Dwarf_Off offset)
{
    uint64_t *number = map_put(&scopes->unit_numbers, offset);
    if (!*number) {
        array_push(&scopes->units, (struct code_unit){.offset = offset});
        *number = scopes->units.count;
    }
    return *number - 1;
}

struct scopes *scopes_open(Dwarf *dwarf)
{
    struct scopes *scopes = memory_zeroed(1, sizeof *scopes);
    scopes->dwarf = dwarf;
    Dwarf_Aranges *ranges;
    size_t count;
    if (dwarf_getaranges(dwarf, &ranges, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr low;
        Dwarf_Word length;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(ranges, i), &low, &length, &offset) == 0 && offset != MAP_NO_KEY)
            add_live_span(&scopes->unit_spans, low, low + length, ~unit_index(scopes, offset));
    }
    return scopes;
}

void scopes_close(struct scopes *scopes)
{
    if (!scopes)
        return;
    array_each(unit, &scopes->units)
        spans_free(&unit->functions);
    array_each(scope, &scopes->list)
        spans_free(&scope->inlined);
    array_free(&scopes->units);
    array_free(&scopes->list);
    array_free(&scopes->place.calls);
    map_free(&scopes->unit_numbers);
    spans_free(&scopes->unit_spans);
    free(scopes);
}

/* clang leaves its units out of .debug_aranges. */
static void list_remaining_units(struct scopes *scopes)
{
    scopes->all_units_listed = true;
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(scopes->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) && !map_get(&scopes->unit_numbers, dwarf_dieoffset(&die)))
            add_ranges(&scopes->unit_spans, &die, ~unit_index(scopes, dwarf_dieoffset(&die)));
}

static void index_functions(struct scopes *scopes, struct code_unit *unit, Dwarf_Die *parent, int depth)
{
    die_each(child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && add_ranges(&unit->functions, &child, scopes->list.count))
            array_push(&scopes->list, (struct code_scope){.die = child, .caller = scopes->list.count});
        bool may_hide_functions = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || die_is_record(&child) ||
                                  tag == DW_TAG_enumeration_type;
        if (depth < DIE_MAX_DEPTH &&
            (tag == DW_TAG_namespace || tag == DW_TAG_module || (unit->progress == READ_ALL && may_hide_functions)))
            index_functions(scopes, unit, &child, depth + 1);
    }
}

Dwarf_Die scopes_contents_of(struct scopes *scopes, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 || type != DW_UT_skeleton)
        return *unit;
    scopes->met_split_unit = true;
    return split.addr ? split : *unit;
}

bool scopes_met_split_unit(const struct scopes *scopes)
{
    return scopes && scopes->met_split_unit;
}

static struct code_unit *unit_at(struct scopes *scopes, uint64_t address)
{
    const struct code_span *span = spans_find(&scopes->unit_spans, address);
    if (!span && !scopes->all_units_listed) {
        list_remaining_units(scopes);
        span = spans_find(&scopes->unit_spans, address);
    }
    if (!span)
        return NULL;
    struct code_unit *unit = &scopes->units.at[~span->value];
    if (unit->progress == UNREAD) {
        if (!dwarf_offdie(scopes->dwarf, unit->offset, &unit->die))
            return NULL;
        unit->contents = scopes_contents_of(scopes, &unit->die);
    }
    return unit;
}

/* Most functions are at the top of their unit. Lambdas and nested procedures take a walk through all of it. */
static const struct code_span *function_at(struct scopes *scopes, struct code_unit *unit, uint64_t address)
{
    const struct code_span *span;
    while (!(span = spans_find(&unit->functions, address)) && unit->progress != READ_ALL) {
        unit->progress++;
        unit->functions.list.count = 0;
        index_functions(scopes, unit, &unit->contents, 0);
    }
    return span;
}

static void index_inlined(struct scopes *scopes, struct spans *spans, Dwarf_Die *parent, uint32_t caller, int depth)
{
    if (depth > DIE_MAX_DEPTH)
        return;
    die_each(child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine) {
            add_ranges(spans, &child, scopes->list.count);
            array_push(&scopes->list, (struct code_scope){.die = child, .caller = caller});
            index_inlined(scopes, spans, &child, scopes->list.count - 1, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            index_inlined(scopes, spans, &child, caller, depth + 1);
        }
    }
}

static uint32_t innermost_scope(struct scopes *scopes, uint32_t function, uint64_t address)
{
    if (!scopes->list.at[function].indexed) {
        struct code_scope scope = scopes->list.at[function];
        index_inlined(scopes, &scope.inlined, &scope.die, function, 0);
        scope.indexed = true;
        scopes->list.at[function] = scope;
    }
    const struct code_span *span = spans_find(&scopes->list.at[function].inlined, address);
    return span ? span->value : function;
}

struct code_place *scopes_at(struct scopes *scopes, uint64_t address)
{
    struct code_unit *unit = scopes ? unit_at(scopes, address) : NULL;
    if (!unit)
        return NULL;
    struct code_place *place = &scopes->place;
    place->unit = unit->die;
    place->calls.count = 0;
    const struct code_span *function = function_at(scopes, unit, address);
    if (!function)
        return place;
    for (uint32_t at = innermost_scope(scopes, function->value, address);; at = scopes->list.at[at].caller) {
        array_push(&place->calls, scopes->list.at[at].die);
        if (at == function->value)
            return place;
    }
}

bool scopes_function_at(struct scopes *scopes, uint64_t address, Dwarf_Die *function)
{
    struct code_unit *unit = scopes ? unit_at(scopes, address) : NULL;
    const struct code_span *span = unit ? function_at(scopes, unit, address) : NULL;
    if (span)
        *function = scopes->list.at[span->value].die;
    return span;
}
