/* Byte planes for times, and varints for the rest. */
#include "formats/journal/columns.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum { LONG_TIME = 0xFF, GROUP_SLOTS = 8 };

struct splitter {
    uint8_t *low, *high, *long_times, *values;
    uint64_t time_ticks, time_mask;
};

static inline void split_slot(struct splitter *self, uint32_t tag, uint64_t value) {
    if (!(tag & SLOT_TIMED)) {
        self->values = varint_put(self->values, value);
        return;
    }
    value &= self->time_mask;
    uint64_t step = value - self->time_ticks; /* a clock that stepped back wraps around, and still decodes exactly */
    uint64_t high = step >> 8;
    self->time_ticks = value;
    if (__builtin_expect(high >= LONG_TIME, 0)) {
        self->long_times = varint_put(self->long_times, high);
        high = LONG_TIME;
    }
    *self->low++ = (uint8_t)step;
    *self->high++ = (uint8_t)high;
}

#if defined(__x86_64__)

bool columns_have_vectors(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2");
}

__attribute__((target("avx2"))) static inline __m256i load_steps(const uint64_t *values, __m256i mask) {
    return _mm256_sub_epi64(_mm256_and_si256(_mm256_loadu_si256((const __m256i *)values), mask),
                            _mm256_and_si256(_mm256_loadu_si256((const __m256i *)(values - 1)), mask));
}

/* Takes groups of timed slots that follow a timed one, as events give them, and whose steps fit in 32 bits. It gives
 * the place of the first slot that it left. */
__attribute__((target("avx2"))) static size_t split_times(struct splitter *splitter, const struct slots *slots,
                                                          size_t at, size_t count) {
    struct splitter self = *splitter;
    const __m256i mask = _mm256_set1_epi64x((long long)self.time_mask);
    const __m256i limit = _mm256_set1_epi32(LONG_TIME);
    const __m128i planes = _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
    for (; at + GROUP_SLOTS <= count; at += GROUP_SLOTS) {
        __m256i first = load_steps(&slots->values[at], mask);
        __m256i second = load_steps(&slots->values[at + GROUP_SLOTS / 2], mask);
        if (!_mm256_testc_si256(_mm256_loadu_si256((const __m256i *)&slots->tags[at]), _mm256_set1_epi32(SLOT_TIMED)) ||
            !_mm256_testz_si256(_mm256_or_si256(first, second), _mm256_set1_epi64x(~(long long)UINT32_MAX)))
            break;
        __m256i steps = _mm256_permutevar8x32_epi32(_mm256_or_si256(first, _mm256_slli_epi64(second, 32)),
                                                    _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
        __m256i highs = _mm256_srli_epi32(steps, 8);
        __m256i cut = _mm256_min_epu32(highs, limit);
        __m256i pairs = _mm256_or_si256(_mm256_slli_epi32(cut, 8), _mm256_and_si256(steps, limit));
        __m128i bytes = _mm_shuffle_epi8(
            _mm_packus_epi32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1)), planes);
        _mm_storel_epi64((__m128i *)self.low, bytes);
        _mm_storel_epi64((__m128i *)self.high, _mm_unpackhi_epi64(bytes, bytes));
        self.low += GROUP_SLOTS;
        self.high += GROUP_SLOTS;
        uint32_t long_times[GROUP_SLOTS];
        _mm256_storeu_si256((__m256i *)long_times, highs);
        for (int left = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(cut, limit))); left; left &= left - 1)
            self.long_times = varint_put(self.long_times, long_times[__builtin_ctz((unsigned)left)]);
    }
    self.time_ticks = slots->values[at - 1] & self.time_mask;
    *splitter = self;
    return at;
}

#else

bool columns_have_vectors(void) {
    return false;
}

static size_t split_times(struct splitter *splitter, const struct slots *slots, size_t at, size_t count) {
    (void)splitter, (void)slots, (void)count;
    return at;
}

#endif

void columns_split(struct columns *columns, const struct slots *slots, size_t count, struct split_options options) {
    /* Slots of messages leave no group whole, so vectors are tried only now and then. */
    enum { STRETCH_SLOTS = 64 };
    struct splitter self = {columns->low,    columns->high,      columns->long_times,
                            columns->values, options.base_ticks, options.time_mask};
    for (size_t at = 0; at < count;) {
        for (size_t end = at + STRETCH_SLOTS < count ? at + STRETCH_SLOTS : count; at < end; at++)
            split_slot(&self, slots->tags[at], slots->values[at]);
        if (options.uses_vectors && (slots->tags[at - 1] & SLOT_TIMED)) {
            struct splitter copy = self; /* whose address is taken, so that the other can stay in registers */
            at = split_times(&copy, slots, at, count);
            self = copy;
        }
    }
    columns->timed_count = (size_t)(self.low - columns->low);
    columns->long_times_bytes = (size_t)(self.long_times - columns->long_times);
    columns->values_bytes = (size_t)(self.values - columns->values);
}

/* A bit for each of up to 64 bytes that is LONG_TIME. Only all ones carry into a byte's top bit and have it too; the
 * product gathers those bits. It may read on into the next column. */
static uint64_t find_long_times(const uint8_t *high, size_t count) {
    uint64_t found = 0;
#pragma GCC unroll 8
    for (unsigned at = 0; at < 64; at += 8) {
        uint64_t bytes = load_u64(high + at);
        uint64_t tops = ((bytes & 0x7F7F7F7F7F7F7F7FU) + 0x0101010101010101U) & bytes & 0x8080808080808080U;
        found |= tops * 0x0002040810204081U >> 56 << at;
    }
    return count < 64 ? found & (((uint64_t)1 << count) - 1) : found;
}

/* Long steps come at random, so a branch for each step would often be mispredicted. They are put in afterwards. */
static bool join_steps(const struct columns *columns, uint64_t *restrict steps) {
    const uint8_t *long_times = columns->long_times;
    const uint8_t *end = long_times + columns->long_times_bytes;
    size_t count = columns->timed_count;
    for (size_t i = 0; i < count; i++)
        steps[i] = (uint16_t)(columns->high[i] << 8 | columns->low[i]);
    for (size_t first = 0; first < count; first += 64) {
        for (uint64_t left = find_long_times(&columns->high[first], count - first); left; left &= left - 1) {
            size_t at = first + (size_t)__builtin_ctzll(left);
            uint64_t high;
            if (!varint_get(&long_times, end, &high))
                return false;
            steps[at] = high << 8 | columns->low[at];
        }
    }
    return long_times == end;
}

/* The loops over whole columns, here and above, are written so that the compiler makes vectors of them. */
static bool columns_fit(const struct columns *columns, const uint32_t *tags, size_t count) {
    uint32_t timed_bits = 0;
    for (size_t i = 0; i < count; i++)
        timed_bits += tags[i] & SLOT_TIMED;
    size_t unfinished_bytes = 0;
    size_t size = columns->values_bytes;
    for (size_t first = 0; first < size; first += 128) {
        uint8_t sum = 0;
        for (size_t i = first, end = size - first < 128 ? size : first + 128; i < end; i++)
            sum += columns->values[i] >> 7;
        unfinished_bytes += sum;
    }
    return timed_bits / SLOT_TIMED == columns->timed_count && size - unfinished_bytes == count - columns->timed_count &&
           (size == 0 || columns->values[size - 1] < 0x80);
}

bool columns_start_stream(const struct columns *columns, uint64_t base_ticks, struct slots *slots, size_t count,
                          struct slot_stream *stream) {
    if (!columns_fit(columns, slots->tags, count) || !join_steps(columns, slots->values))
        return false;
    *stream = (struct slot_stream){slots->tags, slots->tags + count, slots->values, columns->values, base_ticks};
    return true;
}
