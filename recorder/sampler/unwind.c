/* libdw gives each rule as a DWARF expression. The few operations that compilers use in those are worked out here, on
 * the copy of the stack. */
#include "recorder/sampler/unwind.h"

#include <dwarf.h>
#include <string.h>

enum { MOST_OPERANDS = 8 };

struct machine {
    const struct sample *sample;
    const uint64_t *registers;
    uint64_t frame_address;
    uint64_t operands[MOST_OPERANDS];
    size_t count;
};

static bool load(const struct sample *sample, uint64_t address, uint64_t *value) {
    uint64_t at = address - sample->registers[STACK_REGISTER];
    if (at >= sample->stack_bytes || sample->stack_bytes - at < sizeof *value)
        return false;
    memcpy(value, sample->stack + at, sizeof *value);
    return true;
}

static bool push(struct machine *self, uint64_t value) {
    if (self->count == MOST_OPERANDS)
        return false;
    self->operands[self->count++] = value;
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
        return false;
    }
}

static bool operate(struct machine *self, const Dwarf_Op *op) {
    uint64_t *top = self->count > 0 ? &self->operands[self->count - 1] : NULL;
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return op->atom - DW_OP_breg0 < REGISTER_COUNT &&
               push(self, self->registers[op->atom - DW_OP_breg0] + op->number);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return op->number < REGISTER_COUNT &&
               push(self, self->registers[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0));
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(self, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(self, op->number);
    if (op->atom == DW_OP_call_frame_cfa)
        return push(self, self->frame_address);
    if (!top || op->atom == DW_OP_stack_value)
        return top != NULL;
    if (op->atom == DW_OP_deref)
        return load(self->sample, *top, top);
    if (op->atom == DW_OP_plus_uconst)
        return combine(DW_OP_plus, top, op->number);
    return --self->count > 0 && (op->atom == DW_OP_drop || combine(op->atom, top - 1, *top));
}

static bool evaluate(struct machine *self, const Dwarf_Op *ops, size_t count, uint64_t *value) {
    self->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!operate(self, &ops[i]))
            return false;
    *value = self->count > 0 ? self->operands[self->count - 1] : 0;
    return self->count > 0;
}

enum recovery { RECOVERED, UNDEFINED, OUT_OF_REACH };

static enum recovery recover(struct machine *self, Dwarf_Frame *rule, int number, uint64_t *value) {
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t result = 0;
    if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
        return OUT_OF_REACH;
    if (count == 0)
        return ops ? UNDEFINED : RECOVERED;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
    if (!evaluate(self, ops, count, &result) || (!is_value && !load(self->sample, result, &result)))
        return OUT_OF_REACH;
    *value = result;
    return RECOVERED;
}

/* A register that cannot be recovered keeps its value: in an epilogue, its place is already off the stack. The
 * outermost frame has no return address. */
static enum recovery step(const struct sample *sample, Dwarf_Frame *rule, uint64_t registers[REGISTER_COUNT],
                          bool *is_signal) {
    struct machine self = {.sample = sample, .registers = registers};
    uint64_t callers[REGISTER_COUNT];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int return_register = dwarf_frame_info(rule, NULL, NULL, is_signal);
    if (return_register < 0 || return_register >= REGISTER_COUNT || dwarf_frame_cfa(rule, &ops, &count) != 0 ||
        !evaluate(&self, ops, count, &self.frame_address))
        return OUT_OF_REACH;
    memcpy(callers, registers, sizeof callers);
    callers[STACK_REGISTER] = self.frame_address;
    enum recovery outcome = recover(&self, rule, return_register, &callers[return_register]);
    for (int number = 0; outcome == RECOVERED && number < PC_REGISTER; number++)
        if (number != return_register && (number != STACK_REGISTER || *is_signal))
            recover(&self, rule, number, &callers[number]);
    /* The high bits may hold a signature. */
    callers[PC_REGISTER] = callers[return_register] << 16 >> 16;
    bool has_moved =
        callers[STACK_REGISTER] > registers[STACK_REGISTER] ||
        (callers[STACK_REGISTER] == registers[STACK_REGISTER] && callers[PC_REGISTER] != registers[PC_REGISTER]);
    memcpy(registers, callers, sizeof callers);
    return outcome != RECOVERED        ? outcome
           : callers[PC_REGISTER] == 0 ? UNDEFINED
           : has_moved                 ? RECOVERED
                                       : OUT_OF_REACH;
}

void unwind(const struct sample *sample, struct call_path *path) {
    uint64_t registers[REGISTER_COUNT];
    memcpy(registers, sample->registers, sizeof registers);
    enum recovery outcome = RECOVERED;
    bool was_interrupted = true;
    for (path->count = 0; outcome == RECOVERED && path->count < MOST_FRAMES;) {
        /* A return address may already belong to the next line, or the next function. */
        uint64_t address = registers[PC_REGISTER] - !was_interrupted;
        struct module *module = module_at(address, sample->monotonic_ns);
        path->frames[path->count++] = (struct code_place){module, module ? address - module->bias : 0};
        Dwarf_Frame *rule = module ? module_rule(module, address - module->bias) : NULL;
        outcome = rule ? step(sample, rule, registers, &was_interrupted) : OUT_OF_REACH;
    }
    path->is_whole = outcome == UNDEFINED;
}
