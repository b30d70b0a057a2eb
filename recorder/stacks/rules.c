/* Reads .eh_frame_hdr and .eh_frame from memory, as the Linux Standard Base and chapter 6.4 of DWARF lay them out. */
#include "recorder/stacks/rules.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/vector.h"

uint64_t dwarf_take_fixed(struct dwarf_bytes *bytes, size_t size, bool is_signed) {
    uint64_t value = 0;
    if (!bytes->at || (size_t)(bytes->end - bytes->at) < size) {
        bytes->at = NULL;
        return 0;
    }
    memcpy(&value, bytes->at, size);
    bytes->at += size;
    size_t unused_bits = 64 - 8 * size;
    return is_signed ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value;
}

static uint8_t take_byte(struct dwarf_bytes *bytes) {
    return (uint8_t)dwarf_take_fixed(bytes, 1, false);
}

uint64_t dwarf_take_number(struct dwarf_bytes *bytes, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(bytes);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift + 7 < 64 ? value | UINT64_MAX << (shift + 7) : value;
    }
    return value;
}

static uintptr_t take_pointer(struct dwarf_bytes *bytes, uint8_t encoding) {
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)bytes->at : 0;
    unsigned form = encoding & 0x07;
    bool is_signed = encoding & DW_EH_PE_signed;
    if (form == DW_EH_PE_uleb128)
        return base + dwarf_take_number(bytes, is_signed);
    return base + dwarf_take_fixed(bytes, form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8, is_signed);
}

/* Bytes that follow their count. */
static struct dwarf_bytes take_block(struct dwarf_bytes *bytes) {
    uint64_t size = dwarf_take_number(bytes, false);
    if (!bytes->at || size > (uint64_t)(bytes->end - bytes->at))
        return *bytes = (struct dwarf_bytes){0};
    bytes->at += size;
    return (struct dwarf_bytes){bytes->at - size, bytes->at};
}

static struct dwarf_bytes entry_at(const struct dynamic *object, const uint8_t *start) {
    uint32_t size = 0;
    if (!dynamic_holds(object, start, sizeof size))
        return (struct dwarf_bytes){0};
    memcpy(&size, start, sizeof size);
    start += sizeof size;
    return dynamic_holds(object, start, size) ? (struct dwarf_bytes){start, start + size} : (struct dwarf_bytes){0};
}

/* An FDE, with what its CIE says. */
struct description {
    struct code_range function;
    struct dwarf_bytes common_program, program;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t encoding;
    bool has_extras, is_signal;
};

static bool read_common_part(struct dwarf_bytes bytes, struct description *self) {
    uint64_t id = dwarf_take_fixed(&bytes, 4, false);
    uint8_t version = take_byte(&bytes);
    const uint8_t *letters = bytes.at;
    while (take_byte(&bytes)) {
    }
    if (!bytes.at || id != 0 || (version != 1 && version != 3) || (*letters && *letters != 'z'))
        return false;
    self->code_factor = dwarf_take_number(&bytes, false);
    self->data_factor = (int64_t)dwarf_take_number(&bytes, true);
    self->return_register = version == 1 ? take_byte(&bytes) : dwarf_take_number(&bytes, false);
    self->has_extras = *letters == 'z';
    struct dwarf_bytes extras = self->has_extras ? take_block(&bytes) : (struct dwarf_bytes){0};
    for (; *letters; letters++) {
        if (*letters == 'R')
            self->encoding = take_byte(&extras);
        else if (*letters == 'P')
            take_pointer(&extras, take_byte(&extras));
        else if (*letters == 'L')
            take_byte(&extras);
        self->is_signal |= *letters == 'S';
    }
    self->common_program = bytes;
    return bytes.at && self->return_register < REGISTER_COUNT;
}

static bool read_description(const struct dynamic *object, const uint8_t *start, struct description *self) {
    struct dwarf_bytes bytes = entry_at(object, start);
    uint64_t distance = dwarf_take_fixed(&bytes, 4, false);
    *self = (struct description){0};
    if (distance == 0 || !read_common_part(entry_at(object, bytes.at - 4 - distance), self))
        return false;
    self->function.begin = take_pointer(&bytes, self->encoding);
    self->function.end = self->function.begin + take_pointer(&bytes, self->encoding & 0x0F);
    if (self->has_extras)
        take_block(&bytes);
    self->program = bytes;
    return bytes.at != NULL;
}

/* All linkers write the sorted table in one form. */
static bool find_description(const struct dynamic *object, uintptr_t address, struct description *self) {
    struct index {
        uint8_t form[4];
        int32_t section;
        uint32_t count;
        struct {
            int32_t function, description;
        } rows[];
    };
    static const uint8_t usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const ElfW(Phdr) *segment = dynamic_segment(object, PT_GNU_EH_FRAME);
    const struct index *index = segment ? dynamic_address(object, segment->p_vaddr) : NULL;
    if (!index || !dynamic_holds(object, index, sizeof *index) ||
        memcmp(index->form, usual_form, sizeof usual_form) != 0 ||
        !dynamic_holds(object, index->rows, index->count * sizeof *index->rows))
        return false;
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)index + (uintptr_t)(intptr_t)index->rows[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && read_description(object, (const uint8_t *)index + index->rows[low - 1].description, self) &&
           address >= self->function.begin && address < self->function.end;
}

struct code_range function_around(const struct dynamic *object, uintptr_t address) {
    struct description found;
    return find_description(object, address, &found) ? found.function : (struct code_range){0, 0};
}

/* A row of the table that the programs describe. Its last cell takes the registers that spur does not follow. */
enum { FRAME_CELL = REGISTER_COUNT, UNUSED_CELL, CELL_COUNT, MOST_KEPT_ROWS = 8 };

struct row {
    struct cell {
        struct recipe recipe;
        const uint8_t *expression;
    } cells[CELL_COUNT];
};

struct interpreter {
    const struct description *description;
    struct dwarf_bytes program;
    uintptr_t location;
    struct row row, first_row, kept[MOST_KEPT_ROWS];
    size_t kept_count;
};

static uint8_t cell_number(uint64_t number) {
    return number < REGISTER_COUNT ? (uint8_t)number : UNUSED_CELL;
}

static uint8_t take_register(struct interpreter *self) {
    return cell_number(dwarf_take_number(&self->program, false));
}

static int32_t take_factored(struct interpreter *self, bool is_signed) {
    return (int32_t)(dwarf_take_number(&self->program, is_signed) * (uint64_t)self->description->data_factor);
}

static void set_cell(struct interpreter *self, uint8_t number, enum recipe_kind kind, int32_t value) {
    struct cell *cell = &self->row.cells[number];
    *cell = (struct cell){.recipe = {number, (uint8_t)kind, 0, value}};
    if (kind != AT_EXPRESSION && kind != IS_EXPRESSION)
        return;
    struct dwarf_bytes block = take_block(&self->program);
    cell->expression = block.at;
    cell->recipe.size = (uint16_t)(block.end - block.at);
}

/* The instructions that begin with a register, and say where that is. False for any other. */
static bool place_register(struct interpreter *self, uint8_t instruction) {
    uint8_t number = take_register(self);
    switch (instruction) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_cell(self, number, AT_OFFSET, take_factored(self, instruction == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_cell(self, number, IS_OFFSET, take_factored(self, instruction == DW_CFA_val_offset_sf));
        return true;
    case DW_CFA_restore_extended:
        self->row.cells[number] = self->first_row.cells[number];
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_cell(self, number, instruction == DW_CFA_undefined ? IS_UNDEFINED : IS_SAME, 0);
        return true;
    case DW_CFA_register:
        set_cell(self, number, IN_REGISTER, take_register(self));
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set_cell(self, number, instruction == DW_CFA_expression ? AT_EXPRESSION : IS_EXPRESSION, 0);
        return true;
    default:
        return false;
    }
}

static bool execute(struct interpreter *self, uint8_t instruction) {
    struct recipe *frame = &self->row.cells[FRAME_CELL].recipe;
    switch (instruction) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on aarch64, the return address is signed */
        return true;
    case DW_CFA_GNU_args_size:
        dwarf_take_number(&self->program, false);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        self->location += self->description->code_factor *
                          dwarf_take_fixed(&self->program, (size_t)1 << (instruction - DW_CFA_advance_loc1), false);
        return true;
    case DW_CFA_remember_state:
        if (self->kept_count == LENGTH(self->kept))
            return false;
        self->kept[self->kept_count++] = self->row;
        return true;
    case DW_CFA_restore_state:
        if (self->kept_count == 0)
            return false;
        self->row = self->kept[--self->kept_count];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        *frame = (struct recipe){take_register(self), IS_OFFSET, 0, frame->value};
        if (instruction == DW_CFA_def_cfa_register)
            return true;
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        frame->value = instruction == DW_CFA_def_cfa_sf || instruction == DW_CFA_def_cfa_offset_sf
                           ? take_factored(self, true)
                           : (int32_t)dwarf_take_number(&self->program, false);
        return true;
    case DW_CFA_def_cfa_expression:
        set_cell(self, FRAME_CELL, IS_EXPRESSION, 0);
        return true;
    default:
        return place_register(self, instruction);
    }
}

/* Up to the row of that address. Three instructions have their first operand in their low bits. */
static bool run_program(struct interpreter *self, struct dwarf_bytes program, uintptr_t address) {
    for (self->program = program; self->program.at && self->program.at < program.end && self->location <= address;) {
        uint8_t instruction = take_byte(&self->program);
        uint8_t operand = instruction & 0x3F;
        if (instruction - operand == DW_CFA_advance_loc)
            self->location += operand * self->description->code_factor;
        else if (instruction - operand == DW_CFA_offset)
            set_cell(self, cell_number(operand), AT_OFFSET, take_factored(self, false));
        else if (instruction - operand == DW_CFA_restore)
            self->row.cells[cell_number(operand)] = self->first_row.cells[cell_number(operand)];
        else if (!execute(self, instruction))
            return false;
    }
    return self->program.at != NULL;
}

static bool find_row(struct interpreter *self, const struct description *description, uintptr_t address) {
    self->description = description;
    self->location = description->function.begin;
    self->row = self->first_row = (struct row){0};
    self->kept_count = 0;
    if (!run_program(self, description->common_program, address))
        return false;
    self->first_row = self->row;
    return run_program(self, description->program, address);
}

static struct recipe keep_cell(struct rule *rule, size_t *used_bytes, const struct cell *cell) {
    struct recipe recipe = cell->recipe;
    if (!cell->expression)
        return recipe;
    memcpy((uint8_t *)rule + *used_bytes, cell->expression, recipe.size);
    recipe.value = (int32_t)*used_bytes;
    *used_bytes += recipe.size;
    return recipe;
}

struct rule *rule_at(const struct dynamic *object, uintptr_t address) {
    struct description description;
    struct interpreter self;
    if (!find_description(object, address, &description) || !find_row(&self, &description, address))
        return NULL;
    const struct cell *cells = self.row.cells;
    size_t used_bytes = sizeof(struct rule);
    size_t expression_bytes = cells[FRAME_CELL].recipe.size;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        used_bytes += cells[number].recipe.kind != IS_SAME ? sizeof(struct recipe) : 0;
        expression_bytes += cells[number].recipe.size;
    }
    struct rule *rule = malloc(used_bytes + expression_bytes);
    if (!rule)
        return NULL;
    *rule = (struct rule){description.function, .is_signal = description.is_signal,
                          .return_register = (uint8_t)description.return_register};
    rule->frame_address = keep_cell(rule, &used_bytes, &cells[FRAME_CELL]);
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (cells[number].recipe.kind != IS_SAME)
            rule->registers[rule->count++] = keep_cell(rule, &used_bytes, &cells[number]);
    return rule;
}

/* Its description follows the function's, and begins with a frame that is set up already. */
struct code_range cold_part_of(const struct dynamic *object, uintptr_t address) {
    struct description own;
    struct description next;
    struct interpreter self;
    if (!find_description(object, address, &own) || !read_description(object, own.program.end, &next) ||
        !find_row(&self, &next, next.function.begin) ||
        self.row.cells[FRAME_CELL].recipe.value == self.first_row.cells[FRAME_CELL].recipe.value)
        return (struct code_range){0, 0};
    return next.function;
}
