/* Holds spur's OTF2 decoder to libotf2's own reader. */
#pragma once

#include <gtest/gtest.h>

#include <string>

/* Reads a plain, undamaged archive both ways and compares every record of every location: its time, kind and fields,
 * after mapping tables and clock offsets. An archive without records fails. */
testing::AssertionResult decoder_agrees_with_libotf2(const std::string &anchor);
