/* Parses the notation, and serves its records through the cursor interface. */
#include "tests/analyzer/script.h"

#include <algorithm>
#include <sstream>
#include <utility>

extern "C" {
#include "formats/base/must.h"
}

namespace {

struct ScriptCursor : cursor {
    const std::vector<record> *source;
    size_t next, batch_size;
};

cursor *open_script(const trace *opened, uint32_t location) {
    const auto *script = static_cast<const Script *>(opened);
    auto *self = new ScriptCursor{{}, &script->records.at(location), 0, script->batch_size};
    self->close = [](cursor *base) { delete static_cast<ScriptCursor *>(base); };
    self->read = [](cursor *base, record *out) {
        auto *reader = static_cast<ScriptCursor *>(base);
        size_t count = std::min(reader->batch_size, reader->source->size() - reader->next);
        std::copy_n(reader->source->data() + reader->next, count, out);
        reader->next += count;
        return count;
    };
    return self;
}

std::vector<std::string> split(const std::string &text, char separator) {
    std::vector<std::string> parts;
    std::istringstream in(text);
    for (std::string part; std::getline(in, part, separator);)
        parts.push_back(part);
    return parts;
}

/* The count if there is none of that name. */
template <typename Item>
uint32_t index_of(const Item *items, size_t count, const std::string &name) {
    return std::find_if(items, items + count, [&](const Item &item) { return name == item.name; }) - items;
}

} // namespace

Script::Script(const std::string &text, size_t batch) : trace{}, batch_size(batch) {
    path = must_copy("the script");
    open_cursor = open_script;
    definitions.ticks_per_second = 1;
    *MUST_ADD(&definitions.counters) = {must_copy(FLOPS_NAME), must_copy(""), COUNTER_INCREASE};
    *MUST_ADD(&definitions.communicators) = {must_copy("world"), NONE, NONE, NONE, false};

    std::string span;
    uint64_t span_end_ticks = 0;
    uint32_t helper_count = 0;
    auto end_span = [&] {
        if (span.empty())
            return;
        now_ticks = span_end_ticks;
        add_region_record(RECORD_LEAVE, span);
        span.clear();
    };
    std::istringstream in(text);
    for (std::string word; in >> word;) {
        if (word == "rank" || word == "helper" || word == "thread") {
            end_span();
            add_location(word != "thread");
            helper_count += word == "helper";
        } else if (isdigit(word[0])) {
            end_span();
            now_ticks = std::stoull(word);
            if (size_t dots = word.find(".."); dots != std::string::npos && in >> span) {
                add_region_record(RECORD_ENTER, span);
                span_end_ticks = std::stoull(word.substr(dots + 2));
            }
        } else if (word == "step" || word == "steps_end" || word == "snapshot") {
            end_span();
            add_mark(word == "snapshot" ? KNOWN_SNAPSHOT : KNOWN_STEP, word != "steps_end");
        } else if (word == "spurs") {
            definitions.creator = must_copy("spur 0");
        } else if (word[0] == '+' || word[0] == '-') {
            add_region_record(word[0] == '+' ? RECORD_ENTER : RECORD_LEAVE, word.substr(1));
        } else if (word.rfind("comm:", 0) == 0) {
            std::vector<std::string> sides = split(word.substr(strlen("comm:")), '=');
            add_communicator(sides.at(0), sides.at(1));
        } else {
            add_operation(word, span.empty() ? now_ticks : span_end_ticks);
        }
    }
    end_span();

    std::string everyone;
    for (; definitions.mpi_rank_count + helper_count < definitions.ranks.count; definitions.mpi_rank_count++)
        everyone += std::to_string(definitions.mpi_rank_count) + ",";
    definitions.communicators.items[0].group = add_group(everyone);
    for (auto &resources : definitions.resources)
        for (uint32_t i = 0; i < definitions.communicators.count; i++)
            *MUST_ADD(&resources) = {must_copy(definitions.communicators.items[i].name), i};
    for (const std::string &file : plain_files)
        *MUST_ADD(&definitions.resources[RESOURCE_FILE]) = {must_copy(file.c_str()), NONE};
    definitions.plain_file_count = plain_files.size();
}

void Script::renumber(const std::vector<uint32_t> &new_ranks) {
    std::vector<rank> old_ranks(definitions.ranks.items, definitions.ranks.items + definitions.ranks.count);
    std::vector<std::vector<record>> old_records = std::exchange(records, {});
    for (uint32_t number = 0; number < new_ranks.size(); number++) {
        const rank &old = old_ranks[std::find(new_ranks.begin(), new_ranks.end(), number) - new_ranks.begin()];
        definitions.ranks.items[number] = old;
        definitions.ranks.items[number].first_location = records.size();
        for (uint32_t thread = 0; thread < old.location_count; thread++) {
            definitions.locations.items[records.size()].rank = number;
            records.push_back(old_records[old.first_location + thread]);
        }
    }
    for (size_t i = 0; i < definitions.groups.count; i++)
        for (uint32_t member = 0; member < definitions.groups.items[i].size; member++)
            definitions.groups.items[i].ranks[member] = new_ranks.at(definitions.groups.items[i].ranks[member]);
}

Script::~Script() {
    definitions_free(&definitions);
    free(path);
}

void Script::add_location(bool new_rank) {
    auto index = static_cast<uint32_t>(records.size());
    if (new_rank)
        *MUST_ADD(&definitions.ranks) = {must_copy("host"), must_copy(""), index, 0};
    auto owner = static_cast<uint32_t>(definitions.ranks.count - 1);
    definitions.ranks.items[owner].location_count++;
    *MUST_ADD(&definitions.locations) = {index, must_copy("thread"), LOCATION_THREAD, owner};
    records.emplace_back();
    now_ticks = 0;
}

uint32_t Script::add_group(const std::string &members, char separator) {
    std::vector<std::string> words = split(members, separator);
    group added = {static_cast<uint32_t *>(must_allocate(words.size(), sizeof(uint32_t))), 0};
    for (const std::string &word : words)
        added.ranks[added.size++] = std::stoul(word);
    *MUST_ADD(&definitions.groups) = added;
    return definitions.groups.count - 1;
}

void Script::add_communicator(const std::string &name, const std::string &members) {
    std::vector<std::string> sides = split(members, '/');
    *MUST_ADD(&definitions.communicators) = {must_copy(name.c_str()), add_group(sides.at(0)),
                                             sides.size() > 1 ? add_group(sides[1]) : NONE, NONE, false};
}

record &Script::add_record(record_kind kind) {
    std::vector<record> &own = records.at(records.size() - 1);
    if (!own.empty() && own.back().time_ticks > now_ticks)
        throw std::invalid_argument("time runs backward at " + std::to_string(now_ticks));
    own.push_back(record{now_ticks, static_cast<uint8_t>(kind)});
    return own.back();
}

void Script::add_region_record(record_kind kind, const std::string &name) {
    const bool is_io = name.rfind("io:", 0) == 0;
    const std::string own = name.substr(is_io ? strlen("io:") : 0);
    const region *all = definitions.regions.items;
    uint32_t index =
        std::find_if(all, all + definitions.regions.count,
                     [&](const region &each) { return own == each.name && is_io == (each.kind == REGION_IO); }) -
        all;
    if (index == definitions.regions.count) {
        region_kind sort = is_io                        ? REGION_IO
                           : name[0] == '@'             ? REGION_STAGE
                           : name.rfind("MPI_", 0) == 0 ? REGION_MPI
                                                        : REGION_EVENT;
        *MUST_ADD(&definitions.regions) = {must_copy(own.c_str()), sort, ROLE_FUNCTION};
    }
    add_record(kind).region = index;
}

/* Each mention is a resource of its own, but for one that repeats the last. All communicators must have come before. */
uint32_t Script::add_plain_file(const std::string &file) {
    if (plain_files.empty() || plain_files.back() != file)
        plain_files.push_back(file);
    return plain_files.size() - 1;
}

void Script::add_mark(known_counter known, bool begins) {
    if (definitions_find_known(&definitions, known) == NONE)
        *MUST_ADD(&definitions.counters) = {must_copy(known_counters[known].name), must_copy(""), COUNTER_LEVEL};
    record &added = add_record(RECORD_SETTING);
    added.counter = definitions_find_known(&definitions, known);
    added.subject = NONE;
    added.value = begins;
}

void Script::add_operation(const std::string &word, uint64_t completion_ticks) {
    std::vector<std::string> parts = split(word, ',');
    std::vector<std::string> head = split(parts[0], ':');
    std::string name = head[0] == "flops" ? "counter" : head[0] == "tick" ? "other" : head[0];
    record &added = add_record(static_cast<record_kind>(index_of(record_kinds, RECORD_KIND_COUNT, name)));
    if (added.kind == RECORD_KIND_COUNT) {
        bool blocking = name[0] != 'i';
        added.kind = blocking ? RECORD_COLLECTIVE_DONE : RECORD_ICOLLECTIVE_DONE;
        std::string operation = blocking ? name : name.substr(1, name.rfind("_done") - 1);
        added.code = index_of(collectives, COLLECTIVE_COUNT, operation);
        if (added.code == COLLECTIVE_CREATE_HANDLE && operation != "create")
            throw std::invalid_argument("unknown word " + word);
    }
    if (added.kind == RECORD_RECV || added.kind == RECORD_PROBED || added.kind == RECORD_CANCELLED ||
        strstr(record_kinds[added.kind].name, "_done"))
        added.time_ticks = now_ticks = completion_ticks;
    added.peer = ROOT_NONE;
    if (added.kind == RECORD_GROUP_SYNC)
        added.code = SYNC_PROCESSES;
    if (added.kind == RECORD_COUNTER)
        added.value = std::stod(head.at(1));
    else if (added.kind == RECORD_THROTTLED)
        added.region = index_of(definitions.regions.items, definitions.regions.count, head.at(1));
    else if (head.size() > 1)
        added.peer = head[1] == "self" ? ROOT_SELF : head[1] == "own" ? ROOT_IN_OWN_GROUP : std::stoul(head[1]);
    for (size_t i = 1; i < parts.size(); i++) {
        std::vector<std::string> option = split(parts[i], '=');
        const std::string &value = option.at(1);
        const auto &known = definitions.communicators;
        if (option[0] == "tag")
            added.tag = value == "any" ? NONE : std::stoul(value);
        else if (option[0] == "op")
            added.code = index_of(collectives, COLLECTIVE_COUNT, value);
        else if (option[0] == "reach")
            added.code |= COLLECTIVE_NEIGHBOURS;
        else if (option[0] == "code")
            added.code = std::stoul(value);
        else if (option[0] == "calls")
            added.calls = std::stoull(value);
        else if (option[0] == "bytes")
            added.bytes = std::stoull(value);
        else if (option[0] == "received")
            added.bytes_received = std::stoull(value);
        else if (option[0] == "count")
            added.count = std::stoull(value);
        else if (option[0] == "with")
            added.group = add_group(value, '+');
        else if (option[0] == "req")
            added.request = std::stoull(value);
        else if (option[0] == "on" && value[0] == '/')
            added.resource = known.count + add_plain_file(value);
        else if (option[0] != "on" || (added.communicator = index_of(known.items, known.count, value)) == known.count)
            throw std::invalid_argument("unknown option in " + word);
    }
}
