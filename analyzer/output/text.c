/* Colours, bars, escaping, widths and number formats. */
#include "analyzer/output/text.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "formats/base/must.h"

static struct look current = {.columns = USUAL_COLUMNS};

static struct brevity current_brevity;

void brevity_set(struct brevity brevity) {
    current_brevity = brevity;
}

struct brevity brevity_get(void) {
    return current_brevity;
}

bool legend_begin(FILE *out) {
    fputc('\n', out);
    if (current_brevity.hides_legend)
        text_paragraph(out, "", "--legend explains the columns. --wide and --all show more.");
    return !current_brevity.hides_legend;
}

struct look look_set(struct look look) {
    struct look before = current;
    current = look;
    current.columns = look.columns < FEWEST_COLUMNS ? FEWEST_COLUMNS : look.columns;
    return before;
}

size_t look_columns(void) {
    return current.columns;
}

bool look_is_rich(void) {
    return current.is_rich;
}

/* Only the terminal's own eight colours are used, which its theme makes readable. None is red or green. */
const char *tone(enum tone wanted) {
    static const char *const sequences[] = {
        [TONE_COMPUTE] = "\033[34m", [TONE_COMM] = "\033[36m", [TONE_SYNC] = "\033[33m",   [TONE_MPI_OTHER] = "\033[2m",
        [TONE_IDLE] = "\033[2m",     [TONE_TITLE] = "\033[1m", [TONE_HEADING] = "\033[2m", [TONE_WARNING] = "\033[33m",
        [TONE_NONE] = "\033[0m",     [TONE_IO] = "\033[35m"};
    return current.is_rich ? sequences[wanted] : "";
}

const char *bar_texture(int part) {
    static const char *const textures[2][BAR_PARTS] = {{"#", "=", "~", "+", ".", "_"},
                                                       {"\u2588", "\u2593", "\u2592", "\u259e", "\u2591", "_"}};
    return textures[current.has_blocks][part];
}

/* The ends of the parts are rounded, and not their lengths, so the whole is as long as its sum says. */
void bar_write(FILE *out, struct bar bar, int columns) {
    double percent = 0;
    int drawn = 0;
    for (int part = 0; part < BAR_PARTS; part++) {
        percent += bar.percents[part] > 0 ? bar.percents[part] : 0;
        int end = (int)lround(fmin(percent, 100) * columns / 100);
        if (end == drawn)
            continue;
        fputs(tone(part), out);
        for (; drawn < end; drawn++)
            fputs(bar_texture(part), out);
        fputs(tone(TONE_NONE), out);
    }
    fprintf(out, "%*s", columns - drawn, "");
}

void bar_write_legend(FILE *out, const char *length) {
    if (!current.is_rich)
        return;
    const char *plain = tone(TONE_NONE);
    char *text = must_format(
        "As long as %s, and split into %s%s%s comp, %s%s%s comm, %s%s%s sync, %s%s%s io, %s%s%s misc and %s idle.",
        length, tone(TONE_COMPUTE), bar_texture(TONE_COMPUTE), plain, tone(TONE_COMM), bar_texture(TONE_COMM), plain,
        tone(TONE_SYNC), bar_texture(TONE_SYNC), plain, tone(TONE_IO), bar_texture(TONE_IO), plain,
        tone(TONE_MPI_OTHER), bar_texture(TONE_MPI_OTHER), plain, bar_texture(TONE_IDLE));
    text_paragraph(out, "Bars       ", text);
    free(text);
}

size_t utf8_decode(const char *text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    size_t size = bytes[0] < 0x80 ? 1 : bytes[0] < 0xC0 ? 0 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *code = size == 1 ? bytes[0] : bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    bool valid = bytes[0] < 0xF8 && *code >= smallest[size] && *code <= 0x10FFFF && (*code < 0xD800 || *code > 0xDFFF);
    return valid ? size : 0;
}

static bool is_harmless(uint32_t code) {
    return code >= 0x20 && (code < 0x7F || code > 0x9F) && (code < 0x2028 || code > 0x202E) &&
           (code < 0x2066 || code > 0x2069);
}

char *text_harmless(const char *text) {
    char *copy = must_allocate(strlen(text) + 1, strlen("\\xNN"));
    for (char *out = copy; *text;) {
        uint32_t code = 0;
        size_t size = utf8_decode(text, &code);
        if (size > 0 && is_harmless(code)) {
            out = mempcpy(out, text, size);
            text += size;
        } else {
            out += sprintf(out, "\\x%02x", (uint8_t)*text++);
        }
    }
    return copy;
}

void text_write(FILE *out, const char *text) {
    for (; *text >= ' ' && *text <= '~'; text++)
        fputc_unlocked(*text, out);
    char *harmless = *text ? text_harmless(text) : NULL;
    if (harmless)
        fputs(harmless, out);
    free(harmless);
}

static size_t character_width(uint32_t code) {
    static locale_t unicode;
    if (code < 0x80)
        return 1;
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* The bytes at the start of `text` that fit in `*width` columns, which becomes what they take. */
static size_t fitting_bytes(const char *text, size_t *width) {
    size_t bytes = 0;
    size_t used = 0;
    while (text[bytes]) {
        if (text[bytes] == '\033') {
            bytes += strcspn(text + bytes, "m");
            bytes += text[bytes] != '\0';
            continue;
        }
        uint32_t code = 0;
        size_t size = utf8_decode(text + bytes, &code);
        size_t step = character_width(code);
        if (used + step > *width)
            break;
        used += step;
        bytes += size ? size : 1;
    }
    *width = used;
    return bytes;
}

size_t text_width(const char *text) {
    size_t width = SIZE_MAX;
    fitting_bytes(text, &width);
    return width;
}

void text_shorten(char *text, size_t width) {
    static const char dots[] = "...";
    if (text_width(text) <= width || width < sizeof dots)
        return;
    width -= strlen(dots);
    memcpy(text + fitting_bytes(text, &width), dots, sizeof dots);
}

void text_paragraph(FILE *out, const char *label, const char *text) {
    int indent = (int)strlen(label);
    do {
        size_t width = look_columns() - (size_t)indent;
        size_t bytes = fitting_bytes(text, &width);
        const char *space = text[bytes] ? memrchr(text, ' ', bytes + 1) : NULL;
        bytes = space && space > text ? (size_t)(space - text) : bytes;
        fprintf(out, "%-*s%.*s\n", indent, label, (int)bytes, text);
        text += bytes + strspn(text + bytes, " ");
        label = "";
    } while (*text);
}

void text_paragraph_of(FILE *out, const char *label, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    must_succeed(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    text_paragraph(out, label, text);
    free(text);
}

FILE *text_begin(struct text_buffer *buffer) {
    return buffer->out = must(open_memstream(&buffer->text, &buffer->size));
}

char *text_end(struct text_buffer *buffer) {
    must_succeed(fclose(buffer->out) == 0);
    return buffer->text;
}

void text_paragraph_freeing(FILE *out, const char *label, char *text) {
    char *harmless = text ? text_harmless(text) : NULL;
    if (harmless)
        text_paragraph(out, label, harmless);
    free(harmless);
    free(text);
}

__attribute__((format(printf, 1, 2))) static struct number_text printed(const char *format, ...) {
    struct number_text number;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(number.text, sizeof number.text, format, arguments);
    va_end(arguments);
    return number;
}

static struct number_text format_duration(double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; unit + 1 < LENGTH(units) && seconds < 0.9995; unit++)
        seconds *= 1e3;
    return printed("%.*f%s", seconds < 9.995 ? 2 : seconds < 99.95 ? 1 : 0, seconds, units[unit]);
}

static struct number_text format_bytes(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; unit + 1 < LENGTH(units) && bytes >= 1024; unit++)
        bytes /= 1024;
    return printed("%.*f %s", unit > 0, bytes, units[unit]);
}

struct number_text format_number(double value, enum number_style style) {
    if (isnan(value))
        return printed("-");
    if (value == 0 && style != STYLE_BYTES)
        return printed("0");
    switch (style) {
    case STYLE_COUNT:
        return value >= 1e10 ? printed("%.3e", value)
                             : printed("%.*f",
                                       value == floor(value) ? 0
                                       : value < 1           ? 2
                                                             : 1,
                                       value);
    case STYLE_RATIO:
        return value >= 99999.5 ? printed("%.0e", value) : printed("%.*f", value < 99.95, value);
    case STYLE_FACTOR:
        return printed(value < 1000 ? "%.2f" : "%.3g", value);
    case STYLE_SECONDS:
        return fabs(value) < 1e-5 ? printed("%.2e", value)
                                  : printed("%.*f",
                                            fabs(value) < 100   ? 6
                                            : fabs(value) < 1e5 ? 3
                                                                : 0,
                                            value);
    case STYLE_DURATION:
        return format_duration(value);
    case STYLE_SCIENTIFIC:
        return printed("%.2e", value);
    case STYLE_PERCENT:
        return value < 0.05 ? printed("<0.1") : printed("%.1f", value);
    case STYLE_ROUGH:
        return value < 0.5 ? printed("<1") : value >= 1e10 ? printed("%.2e", value) : printed("%.0f", value);
    case STYLE_AMOUNT:
        return printed(value == floor(value) && fabs(value) < 1e11 ? "%.0f" : "%.6g", value);
    case STYLE_BYTES:
        break;
    }
    return value < 0 ? printed("-%s", format_bytes(-value).text) : format_bytes(value);
}

struct number_text format_change(double value, enum number_style style) {
    struct number_text size = format_number(fabs(value), style);
    struct number_text change;
    const char *sign = isnan(value) || strtod(size.text, NULL) == 0 ? "" : value < 0 ? "-" : "+";
    (void)snprintf(change.text, sizeof change.text, "%s%.46s", sign, size.text);
    return change;
}

/* Most of what JSON and CSV hold is whole numbers, and printf would take most of their time. */
struct number_text format_whole(uint64_t value) {
    struct number_text number = {""};
    size_t length = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        length++;
    for (; length > 0; value /= 10)
        number.text[--length] = (char)('0' + value % 10);
    return number;
}

struct number_text format_exactly(double value) {
    if (!signbit(value) && value < 1e19 && value == (double)(uint64_t)value)
        return format_whole((uint64_t)value);
    if (value == floor(value) && fabs(value) < 1e20)
        return printed("%.0f", value);
    struct number_text number;
    for (int digits = 15; number = printed("%.*g", digits, value), digits < 17; digits++)
        if (strtod(number.text, NULL) == value)
            break;
    return number;
}

const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
