/* Filter files and patterns, sizes, and the names that people read. */
#include <gmock/gmock.h>

#include <array>
#include <random>
#include <string>

#undef FAIL /* spur has a macro of this name too */
extern "C" {
#include "formats/filter/filter.h"
#include "formats/journal/variables.h"
#include "formats/symbols/readable.h"
}

namespace {

using testing::HasSubstr;

class Filter : public filter {
public:
    explicit Filter(const std::string &text, const char *included = nullptr, const char *excluded = nullptr)
        : filter{} {
        error failure{};
        if (!filter_parse(this, text.data(), text.size(), "f", &failure) ||
            !filter_add_options(this, included, excluded, &failure))
            message = failure.message;
    }
    Filter(const Filter &) = delete;
    ~Filter() { filter_free(this); }

    bool excludes(const char *symbol, const char *file = nullptr) const {
        readable names{};
        EXPECT_TRUE(readable_of(symbol, &names));
        filter_subject subject = {names.name, names.bare_name, names.typed_name, symbol, file};
        bool verdict = filter_excludes(this, &subject);
        readable_free(&names);
        return verdict;
    }

    std::string rule_list() const {
        std::string text = message;
        for (const auto &list : rules)
            for (size_t i = 0; i < list.count; i++)
                text += (list.items[i].excludes ? "-" : "+") + std::string(list.items[i].pattern) + "|";
        return text;
    }

    std::string message;
};

const std::string begin = "SCOREP_REGION_NAMES_BEGIN\n";

TEST(FilterFile, TheLastRuleThatFitsDecidesAndFilesComeFirst) {
    Filter filter("SCOREP_FILE_NAMES_BEGIN EXCLUDE */lib/* INCLUDE */lib/keep.c SCOREP_FILE_NAMES_END\n" + begin +
                  "EXCLUDE *\nINCLUDE solve* main\n  more\nEXCLUDE solve_small\nSCOREP_REGION_NAMES_END");
    EXPECT_FALSE(filter.excludes("solve_big"));
    EXPECT_FALSE(filter.excludes("more"));
    EXPECT_TRUE(filter.excludes("solve_small"));
    EXPECT_TRUE(filter.excludes("other"));
    EXPECT_TRUE(filter.excludes("main", "/src/lib/a.c"));
    EXPECT_FALSE(filter.excludes("main", "/src/lib/keep.c"));
}

TEST(FilterFile, MangledHoldsUntilTheNextRule) {
    Filter filter(begin + "EXCLUDE MANGLED _Z1fi g_ DEMANGLED h(*\nEXCLUDE _Z1kv operator\\ new* a\\#b");
    EXPECT_TRUE(filter.excludes("_Z1fi"));
    EXPECT_FALSE(filter.excludes("_Z1fd"));
    EXPECT_TRUE(filter.excludes("g_"));
    EXPECT_TRUE(filter.excludes("_Z1hv"));
    EXPECT_FALSE(filter.excludes("_Z1kv"));
    EXPECT_TRUE(filter.excludes("_Znwm"));
    EXPECT_TRUE(filter.excludes("a#b"));
}

TEST(FilterFile, ReadsTheSameHoweverItIsSaved) {
    const std::vector<std::string> words = {"SCOREP_REGION_NAMES_BEGIN", "EXCLUDE", "a*", "b\\ c", "INCLUDE", "ab",
                                            "SCOREP_REGION_NAMES_END"};
    const std::vector<std::string> gaps = {
        " ", "\t", "\n", "\r\n", "\r", "\f", "\xC2\xA0", "# EXCLUDE x\n", " #\\\r\n\r\n", "\n\xEF\xBB\xBF"};
    std::mt19937 random(3); // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded on purpose
    for (int round = 0; round < 500; round++) {
        std::string text = random() % 2 ? "\xEF\xBB\xBF" : "";
        for (const std::string &word : words)
            text += word + gaps[random() % gaps.size()] + (random() % 2 ? gaps[random() % gaps.size()] : "");
        ASSERT_EQ(Filter(text).rule_list(), "-a*|-b\\ c|+ab|") << text;
        // Whatever is left of it is taken or refused, and nothing outside it is read.
        text.resize(random() % text.size() + 1);
        text[random() % text.size()] = static_cast<char>(random());
        EXPECT_THAT(Filter(text).message, testing::AnyOf("", testing::StartsWith("f")));
    }
}

TEST(FilterFile, ABadLineIsNamed) {
    const std::pair<std::string, std::string> cases[] = {
        {"# comment\r\n\r\nEXCLUDE a", "line 3: \"EXCLUDE\" stands outside a block"},
        {begin + "a", "line 2: \"a\" belongs to no rule"},
        {begin + "EXCLUDE a\nINCLDUE b", "line 3: \"INCLDUE\" is neither"},
        {begin + "EXCLUDE a\nINCLUD b", "line 3: \"INCLUD\" is neither"},
        {begin + "EXCLUDE a\ninclude b", "line 3: \"include\" is neither"},
        {begin + "INCLUDE a\rEXCLUDE: b", "line 3: \"EXCLUDE:\" is neither"},
        {begin + "EXCLUDE a \\\r\n b", "line 2: \"\\\" ends in a backslash"},
        {begin + "EXCLUDE a\nSCOREP_FILE_NAMES_END", "line 3: \"SCOREP_FILE_NAMES_END\" stands in a block"},
        {begin + "EXCLUDE a\nSCOREP_REGION_NAME_END", "That ends with SCOREP_REGION_NAMES_END"},
        {"SCOREP_FILE_NAMES_BEGIN EXCLUDE MANGLED", "line 1: \"MANGLED\" is for the names of regions"},
        {begin + "EXCLUDE \033[1mmain", "colour codes"},
        {std::string("\xFF\xFES\0", 4), "UTF-16"},
    };
    for (const auto &[text, message] : cases)
        EXPECT_THAT(Filter(text).message, HasSubstr(message));
    EXPECT_EQ(Filter(begin + "EXCLUDE include\n includes_x\n include_\n INCLUDE*").rule_list(),
              "-include|-includes_x|-include_|-INCLUDE*|");
}

TEST(FilterOptions, SplitOutsideBracketsAndExcludeWins) {
    EXPECT_EQ(Filter("", " a, f(int, int);operator<*;b ,", "m<x, y>,").rule_list(),
              "-*|+a|+f(int, int)|+operator<*|+b|-m<x, y>|");
    Filter filter("", "std::*,rescale", "*swap*");
    EXPECT_FALSE(filter.excludes("_ZSt4sortIPiEvT_S1_"));
    EXPECT_TRUE(filter.excludes("_ZSt4swapIiEvRT_S1_"));
    EXPECT_FALSE(filter.excludes("rescale_"));
    EXPECT_TRUE(filter.excludes("main"));
    EXPECT_TRUE(Filter("", nullptr, "V::operator[](int)").excludes("_ZN1VixEi"));
}

// The names are those of c++filt, less the result type.
TEST(ReadableNames, AreDemangled) {
    const std::array<std::string, 3> cases[] = {
        {"main", "main", "main"},
        {"solve.lto_priv.0", "solve", "solve"},
        {"__physics_MOD_advance", "physics::advance", "physics::advance"},
        {"_ZNK1V2atEm", "V::at(unsigned long) const", "V::at"},
        {"_ZN12_GLOBAL__N_13mixEi", "(anonymous namespace)::mix(int)", "(anonymous namespace)::mix"},
        {"_ZN2ns1fIiEESt4pairIT_jEPFvS2_E", "ns::f<int>(void (*)(int))", "ns::f<int>"},
        {"_ZltIiEb1WIT_ES2_", "operator< <int>(W<int>, W<int>)", "operator< <int>"},
        {"_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()() const", "main::{lambda()#1}::operator()"},
        {"_Znot", "_Znot", "_Znot"},
    };
    for (const auto &[symbol, name, bare_name] : cases) {
        readable names{};
        ASSERT_TRUE(readable_of(symbol.c_str(), &names));
        EXPECT_EQ(names.name, name);
        EXPECT_EQ(names.bare_name, bare_name);
        readable_free(&names);
    }
}

TEST(Sizes, HaveBinaryPrefixes) {
    const std::pair<const char *, uint64_t> cases[] = {{"12", 12},
                                                       {"2k", 2048},
                                                       {"1.5 GiB", 3U << 29},
                                                       {"10MB", 10U << 20},
                                                       {"1e6", 1000000},
                                                       {".5K", 512},
                                                       {"", 0},
                                                       {"M", 0},
                                                       {"-1", 0},
                                                       {"0", 0},
                                                       {"1,5G", 0},
                                                       {"1X", 0},
                                                       {"1e99", 0}};
    for (auto [text, expected] : cases) {
        uint64_t bytes = 0;
        EXPECT_EQ(size_parse(text, &bytes), expected > 0) << text;
        EXPECT_EQ(bytes, expected) << text;
    }
}

} // namespace
