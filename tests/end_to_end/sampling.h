// Reads the JSON of `spur samples`.
#pragma once

#include <cmath>

#include "tests/end_to_end/harness.h"

// 0 for a function without samples.
inline double samples_in(const Json &list, const std::string &name, const char *key = "samples") {
    double sum = 0;
    for (const Json &item : list)
        sum += item["name"] == name ? sum_of(item, key) : 0;
    return sum;
}

// Within four standard deviations of the binomial, and two points for what else the program does.
inline void expect_share(const Json &samples, const std::string &name, double share, const char *key = "samples") {
    const double count = sum_of(samples["total"], "samples");
    ASSERT_GE(count, 100);
    EXPECT_NEAR(samples_in(samples["functions"], name, key) / count, share,
                4 * std::sqrt(share * (1 - share) / count) + 0.02)
        << name;
}
