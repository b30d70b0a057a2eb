// The records that the conformance program must leave, worked out from its source and MPI's rules.
#pragma once

#include <string>

// One line per MPI call: its name, then its records. Requests are lettered in the order they start, and a
// letter is free again once its request has ended.
std::string expected_calls(int rank);

// The same for another program. In the pattern, $n is the next of three ranks and $p the previous one, {a,b,c} is a
// value for each rank, and "02:" before a line limits it to those ranks.
std::string calls_of_rank(const char *pattern, int rank);

// The text of `spur dump --rank`, in that same form. The program's own polling is left out.
std::string dumped_calls(const std::string &dump);
