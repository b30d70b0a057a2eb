// The recorder's heap, and its list of open regions, against the standard library's containers.
#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>
#include <thread>

extern "C" {
#include "recorder/core/open_regions.h"
#include "recorder/heap/heap.h"
}

namespace {

// False if a block ever lost its content, or was not aligned.
bool churn(unsigned seed, int steps) {
    std::mt19937 random(seed);
    std::vector<std::pair<char *, std::string>> blocks(50);
    bool is_good = true;
    for (int step = 0; step < steps; step++) {
        auto &[block, content] = blocks[random() % blocks.size()];
        size_t size = random() % (size_t{1} << random() % (step % 100 ? 13 : 24));
        if (random() % 3 == 0) {
            is_good &= content.empty() || memcmp(block, content.data(), content.size()) == 0;
            heap_free(block);
            block = nullptr;
            content.clear();
        }
        block = static_cast<char *>(heap_resize(block, size));
        is_good &= reinterpret_cast<uintptr_t>(block) % alignof(max_align_t) == 0 &&
                   memcmp(block, content.data(), std::min(size, content.size())) == 0;
        content.assign(size, static_cast<char>(random()));
        memcpy(block, content.data(), size);
    }
    for (auto &[block, content] : blocks)
        heap_free(block);
    return is_good;
}

TEST(Heap, KeepsBlocksApartAmongThreads) {
    std::thread other([] { EXPECT_TRUE(churn(1, 10000)); });
    EXPECT_TRUE(churn(2, 10000));
    other.join();
    EXPECT_EQ(heap_allocate(SIZE_MAX), nullptr);
}

TEST(Heap, WorksInAChildThatHadNoHandlers) {
    char *kept = static_cast<char *>(heap_allocate(4));
    memcpy(kept, "old", 4);
    auto *wiped = static_cast<int *>(heap_pages_wiped_by_fork(sizeof(int)));
    *wiped = 1;
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(!(churn(3, 1000) && strcmp(kept, "old") == 0 && *wiped == 0));
    int status = -1;
    waitpid(static_cast<pid_t>(child), &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(*wiped, 1);
}

TEST(OpenRegions, FollowOverlappingAndStrayEnds) {
    std::mt19937 random(4);
    auto open = std::make_unique<open_regions>();
    std::vector<uint32_t> expected;
    for (int step = 0; step < 20000; step++) {
        unsigned kind = SLOT_ENTER + random() % 4;
        uint32_t region = 1 + random() % 3;
        bool is_done = random() % 2 && open_regions_step(open.get(), kind, region);
        if (kind == SLOT_ENTER || kind == SLOT_PUSH) {
            expected.push_back(slot_tag(kind, region));
            if (!is_done)
                open_regions_add(open.get(), expected.back());
        } else {
            auto found = std::find(expected.rbegin(), expected.rend(), opening_tag(kind, region));
            ASSERT_EQ(is_done || open_regions_take(open.get(), opening_tag(kind, region)), found != expected.rend());
            if (found != expected.rend())
                expected.erase(std::next(found).base());
        }
        ASSERT_TRUE(std::equal(expected.begin(), expected.end(), open->tags + 1, open->tags + 1 + open->count));
    }
}

TEST(OpenRegions, CountThoseBeyondTheirRoom) {
    auto open = std::make_unique<open_regions>();
    open_regions_add(open.get(), slot_tag(SLOT_PUSH, 7));
    for (int i = 0; i < MOST_OPEN_REGIONS + 5; i++)
        open_regions_add(open.get(), slot_tag(SLOT_ENTER, 1));
    EXPECT_FALSE(open_regions_step(open.get(), SLOT_LEAVE, 1));
    for (int i = 0; i < MOST_OPEN_REGIONS + 5; i++)
        open_regions_take(open.get(), slot_tag(SLOT_ENTER, 1));
    EXPECT_EQ(open->count, 1U);
    EXPECT_EQ(open_regions_stage(open.get()), 7U);
}

} // namespace
