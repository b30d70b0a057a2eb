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

bool columns_join(const struct columns *columns, uint64_t base_ticks, struct slots *slots, size_t count) {
    const uint8_t *long_times = columns->long_times;
    const uint8_t *long_times_end = long_times + columns->long_times_bytes;
    const uint8_t *values = columns->values;
    const uint8_t *values_end = values + columns->values_bytes;
    size_t timed_count = columns->timed_count;
    size_t timed = 0;
    uint64_t time_ticks = base_ticks;
    for (size_t i = 0; i < count; i++) {
        if (!(slots->tags[i] & SLOT_TIMED)) {
            if (!varint_get(&values, values_end, &slots->values[i]))
                return false;
            continue;
        }
        if (timed == timed_count)
            return false;
        uint64_t high = columns->high[timed];
        if (high == LONG_TIME && !varint_get(&long_times, long_times_end, &high))
            return false;
        time_ticks += high << 8 | columns->low[timed++];
        slots->values[i] = time_ticks;
    }
    return timed == timed_count && long_times == long_times_end && values == values_end;
}
