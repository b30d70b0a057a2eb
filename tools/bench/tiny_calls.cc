// Makes as many tiny calls as its argument says, half of each of two functions. It is built with
// -finstrument-functions.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

struct Generator {
    std::uint64_t state = 1;

    __attribute__((noinline)) std::uint64_t next() { return state = state * 6364136223846793005U + 1; }
};

std::uint64_t mix(std::uint64_t sum, std::uint64_t value) {
    return sum ^ (value >> 33);
}

} // namespace

int main(int argc, char **argv) {
    Generator generator;
    std::uint64_t sum = 0;
    for (long long left = argc > 1 ? std::strtoll(argv[1], nullptr, 10) / 2 : 0; left > 0; left--)
        sum = mix(sum, generator.next());
    std::printf("%llu\n", static_cast<unsigned long long>(sum));
}
