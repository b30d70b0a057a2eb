/* Applies each frame's rule to the registers and the stack.
 *
 * The kernel copies at most 64 KiB of a stack, and one Fortran frame may be larger. What lies beyond the copy is read
 * late, from the stack as it is by now. Outer frames seldom change in that time. They count only if they lead to the
 * thread's start, and if each of their calls can reach the frame within. Otherwise the callers are those that the same
 * function last had at the same place on the stack, which few other paths share. A call through a pointer can reach
 * anything, so callers that begin with one replace those that begin with a direct call only if they persist. */
#include "recorder/stacks/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "recorder/stacks/call_instructions.h"
#include "recorder/stacks/peek.h"

enum { MOST_OPERANDS = 8, BLOCK_BYTES = 4096 };

/* In the place of a register's home: its value follows from the words that are listed, or from nothing on the stack. */
enum { HOME_UNKNOWN, HOME_SETTLED };

struct machine {
    const struct sample *sample;
    struct call_path *path;
    const uintptr_t *first_homes; /* NULL for a sample */
    uint64_t registers[REGISTER_COUNT];
    uintptr_t homes[REGISTER_COUNT];
    uint64_t frame_address;
    bool hangs_on_more;

    /* Of a sample. */
    bool has_read_late;
    bool is_direct;                /* the first call that was read late */
    size_t sure_count;             /* of the frames that came from the copy alone */
    uint64_t last_sure, late_hash; /* that frame's function and place, and the functions beyond it */
    uintptr_t block_address;
    uint8_t block[BLOCK_BYTES];
};

/* A large array that is only partly used cuts the kernel's copy short. A read maps its pages, without taking memory, so
 * that later copies are whole. */
static void map_missed_pages(const struct sample *sample, uintptr_t end) {
    uintptr_t first = sample->registers[STACK_REGISTER] + sample->stack_bytes;
    for (uintptr_t at = first; at < end && at < first + sample->missed_bytes; at += BLOCK_BYTES)
        (void)peek(at, &(char){0}, 1);
}

__attribute__((no_sanitize("address", "thread"))) static bool load(struct machine *self, uint64_t address,
                                                                   uint64_t *value) {
    const struct sample *sample = self->sample;
    uint64_t at = address - sample->registers[STACK_REGISTER];
    if (address % sizeof *value != 0 || address < sample->registers[STACK_REGISTER])
        return false;
    if (at < sample->stack_bytes && sample->stack_bytes - at >= sizeof *value) {
        *value = *(const volatile uint64_t *)(sample->stack + at);
        return true;
    }
    if (self->first_homes)
        return false;
    if (!self->has_read_late)
        map_missed_pages(sample, address);
    self->has_read_late = true;
    uintptr_t block_address = address - address % BLOCK_BYTES;
    if (block_address != self->block_address && !peek(block_address, self->block, BLOCK_BYTES))
        return false;
    self->block_address = block_address;
    memcpy(value, self->block + address % BLOCK_BYTES, sizeof *value);
    return true;
}

static void list_word(struct machine *self, uintptr_t address, uint64_t value) {
    self->hangs_on_more |= address == HOME_UNKNOWN || self->path->word_count == MOST_WORDS;
    if (!self->hangs_on_more && address != HOME_SETTLED)
        self->path->words[self->path->word_count++] =
            (struct stack_word){(const uintptr_t *)address, value}; /* NOLINT(performance-no-int-to-ptr) */
}

static bool use_register(struct machine *self, uint64_t number, uint64_t *value) {
    if (number >= REGISTER_COUNT)
        return false;
    list_word(self, self->homes[number], *value = self->registers[number]);
    self->homes[number] = HOME_SETTLED;
    return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right) {
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return operation == DW_OP_drop;
    }
}

/* False unless the operation gives a new operand. */
static bool make_operand(struct machine *self, uint8_t operation, struct dwarf_bytes *rest, uint64_t *operand) {
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        *operand = (uint64_t)(operation - DW_OP_lit0);
    else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s)
        *operand = dwarf_take_fixed(rest, (size_t)1 << (operation - DW_OP_const1u) / 2, operation % 2 == 1);
    else if (operation == DW_OP_constu || operation == DW_OP_consts)
        *operand = dwarf_take_number(rest, operation == DW_OP_consts);
    else if (operation >= DW_OP_breg0 && use_register(self, (uint64_t)(operation - DW_OP_breg0), operand))
        *operand += dwarf_take_number(rest, true);
    else
        return false;
    return true;
}

/* It knows the few operations that compilers and the C library use. */
static bool evaluate(struct machine *self, const struct rule *rule, struct recipe recipe, uint64_t *value) {
    struct dwarf_bytes rest = {(const uint8_t *)rule + recipe.value,
                               (const uint8_t *)rule + recipe.value + recipe.size};
    uint64_t operands[MOST_OPERANDS] = {self->frame_address};
    uint64_t *top = operands;
    while (rest.at && rest.at < rest.end && top + 1 < operands + MOST_OPERANDS) {
        uint8_t operation = *rest.at++;
        uint64_t last = *top;
        if (make_operand(self, operation, &rest, top + 1))
            top++;
        else if (operation == DW_OP_plus_uconst)
            *top += dwarf_take_number(&rest, false);
        else if (operation == DW_OP_deref && load(self, last, top))
            list_word(self, last, *top);
        else if (top == operands || !combine(operation, --top, last))
            return false;
    }
    *value = *top;
    return rest.at == rest.end;
}

static bool recover(struct machine *self, const struct rule *rule, struct recipe recipe, uint64_t *value,
                    uintptr_t *home) {
    uint64_t result = self->frame_address + (uint64_t)(int64_t)recipe.value;
    if (recipe.kind == IS_UNDEFINED || (recipe.kind == IN_REGISTER && !use_register(self, recipe.value, &result)) ||
        (recipe.kind >= AT_EXPRESSION && !evaluate(self, rule, recipe, &result)))
        return false;
    bool is_address = recipe.kind == AT_OFFSET || recipe.kind == AT_EXPRESSION;
    *home = is_address ? result : HOME_SETTLED;
    if (!is_address)
        *value = result;
    return !is_address || load(self, result, value);
}

static bool find_frame_address(struct machine *self, const struct rule *rule) {
    if (rule->frame_address.kind == IS_EXPRESSION)
        return evaluate(self, rule, rule->frame_address, &self->frame_address);
    if (!use_register(self, rule->frame_address.number, &self->frame_address))
        return false;
    self->frame_address += (uint64_t)(int64_t)rule->frame_address.value;
    return true;
}

enum outcome { HAS_CALLER, IS_OUTERMOST, IS_CUT };

/* A register that cannot be recovered keeps its value: in an epilogue, its place is already off the stack. The
 * outermost frame has no return address. */
static enum outcome step(struct machine *self, const struct rule *rule) {
    uint64_t values[REGISTER_COUNT];
    uintptr_t homes[REGISTER_COUNT];
    uint64_t stack_pointer = self->registers[STACK_REGISTER];
    uint64_t own_address = self->registers[PC_REGISTER];
    if (!find_frame_address(self, rule))
        return IS_CUT;
    for (size_t i = 0; i < rule->count; i++) {
        struct recipe recipe = rule->registers[i];
        if (recover(self, rule, recipe, &values[i], &homes[i]))
            continue;
        if (recipe.number == rule->return_register)
            return recipe.kind == IS_UNDEFINED ? IS_OUTERMOST : IS_CUT;
        values[i] = self->registers[recipe.number];
        homes[i] = HOME_UNKNOWN;
    }
    for (size_t i = 0; i < rule->count; i++) {
        self->registers[rule->registers[i].number] = values[i];
        self->homes[rule->registers[i].number] = homes[i];
    }
    self->registers[STACK_REGISTER] = self->frame_address;
    self->homes[STACK_REGISTER] = HOME_SETTLED;
    uint64_t return_address = 0;
    use_register(self, rule->return_register, &return_address);
    self->registers[PC_REGISTER] = return_address = return_address << 16 >> 16; /* those bits may hold a signature */
    self->homes[PC_REGISTER] = HOME_SETTLED;
    bool has_moved =
        self->frame_address > stack_pointer || (self->frame_address == stack_pointer && return_address != own_address);
    return return_address == 0 ? IS_OUTERMOST : has_moved ? HAS_CALLER : IS_CUT;
}

/* What a true stack has shown needs no look at the code. */
static bool is_caller(const struct machine *self, struct module *module, struct rule *rule, struct code_range callee) {
    if (rule->reaches == callee.begin)
        return true;
    bool reaches = !self->has_read_late || rule->is_signal ||
                   (rule->misses != callee.begin && module->gone_ns == UINT64_MAX &&
                    call_may_reach(&module->loaded, self->registers[PC_REGISTER], callee));
    *(reaches ? &rule->reaches : &rule->misses) = callee.begin;
    return reaches;
}

static void walk(void *data) {
    struct machine *self = data;
    struct call_path *path = self->path;
    const struct rule *inner = NULL;
    enum outcome outcome = HAS_CALLER;
    memcpy(self->registers, self->sample->registers, sizeof self->registers);
    path->count = path->word_count = self->block_address = self->last_sure = self->late_hash = 0;
    self->has_read_late = false;
    self->hangs_on_more = !self->first_homes;
    if (self->first_homes) {
        memcpy(self->homes, self->first_homes, sizeof self->homes);
        self->homes[STACK_REGISTER] = HOME_SETTLED;
        use_register(self, PC_REGISTER, &(uint64_t){0});
    }
    while (outcome == HAS_CALLER && path->count < MOST_FRAMES) {
        /* A return address may already belong to the next line, or the next function. */
        bool has_called = inner ? !inner->is_signal : self->first_homes != NULL;
        uintptr_t address = self->registers[PC_REGISTER] - has_called;
        struct module *module = module_at(address, self->sample->monotonic_ns);
        struct rule *rule = module ? module_rule(module, address) : NULL;
        bool is_sure = !self->has_read_late;
        path->frames[path->count++] = (struct code_place){address, module};
        self->sure_count = is_sure ? path->count : self->sure_count;
        if (path->count == self->sure_count + 1)
            self->is_direct = rule && module->gone_ns == UINT64_MAX && call_is_direct(&module->loaded, address + 1);
        outcome = !rule || (inner && has_called && !is_caller(self, module, rule, inner->function)) ? IS_CUT
                                                                                                    : step(self, rule);
        if (rule && self->has_read_late && is_sure)
            self->last_sure = hash_number(rule->function.begin, self->frame_address);
        else if (rule && self->has_read_late)
            self->late_hash = hash_number(self->late_hash, rule->function.begin);
        inner = rule;
    }
    path->is_whole = outcome == IS_OUTERMOST;
    path->word_count = self->hangs_on_more ? 0 : path->word_count;
}

static struct machine machine;

static void unwind(const struct sample *sample, const uintptr_t *homes, struct call_path *path) {
    machine.sample = sample;
    machine.first_homes = homes;
    machine.path = path;
    modules_hold(walk, &machine);
    if (!path->frames[machine.sure_count - 1].module && modules_end_inheritance())
        modules_hold(walk, &machine);
}

void unwind_own(const struct sample *sample, const uintptr_t homes[REGISTER_COUNT], struct call_path *path) {
    unwind(sample, homes, path);
}

/* The callers that were last read late for a function at a place on the stack. */
struct late_callers {
    uint64_t key, hash;
    size_t failures, readings;
    size_t passed_over; /* readings in a row that began with a call through a pointer */
    bool is_direct, has_differed;
    VECTOR(uintptr_t) addresses;
};

static struct late_callers known_callers[1024];

enum urgency unwind_sample(const struct sample *sample, struct call_path *path) {
    enum { MOST_TRIES = 32, SURE_READINGS = 2, MOST_PASSED_OVER = 32 };
    unwind(sample, NULL, path);
    if (!machine.has_read_late)
        return NEEDS_ONLY_COPY;
    struct late_callers *known = &known_callers[machine.last_sure % LENGTH(known_callers)];
    if (known->key != machine.last_sure)
        *known = (struct late_callers){.addresses = {known->addresses.items, 0, known->addresses.capacity}};
    known->key = machine.last_sure;
    bool is_weaker = !machine.is_direct && known->is_direct && known->addresses.count > 0;
    if (path->is_whole && (!is_weaker || known->passed_over++ == MOST_PASSED_OVER)) {
        known->passed_over = 0;
        bool differs = known->addresses.count > 0 && known->hash != machine.late_hash;
        known->hash = machine.late_hash;
        known->is_direct = machine.is_direct;
        known->has_differed |= differs;
        known->readings++;
        known->addresses.count = 0;
        if (VECTOR_RESERVE(&known->addresses, path->count))
            for (size_t i = machine.sure_count; i < path->count; i++)
                known->addresses.items[known->addresses.count++] = path->frames[i].address;
        return differs ? NEEDS_HASTE : NEEDS_MORE;
    }
    path->count = machine.sure_count;
    path->is_whole = known->addresses.count > 0 && path->count + known->addresses.count <= MOST_FRAMES;
    for (size_t i = 0; path->is_whole && i < known->addresses.count; i++) {
        uintptr_t address = known->addresses.items[i];
        path->frames[path->count++] = (struct code_place){address, module_at(address, sample->monotonic_ns)};
    }
    /* Without haste, a late read still succeeds as often as the thread is in that function, and shows a change. */
    bool is_in_doubt = known->has_differed || known->readings < SURE_READINGS;
    return (path->is_whole ? is_in_doubt : known->failures++ < MOST_TRIES) ? NEEDS_HASTE : NEEDS_MORE;
}

void unwind_forget(void) {
    for (struct late_callers *known = known_callers; known < known_callers + LENGTH(known_callers); known++)
        if (known->key)
            *known = (struct late_callers){0};
}
