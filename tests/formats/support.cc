/* Scratch folders, whole files, and records as text. */
#include "tests/formats/support.h"

#include <filesystem>
#include <fstream>
#include <sstream>

extern "C" {
#include "formats/otf2/reader.h"
}

Scratch::Scratch() : path(testing::TempDir() + "spur-XXXXXX") {
    if (!mkdtemp(path.data()))
        throw std::runtime_error("cannot make " + path);
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

std::string read_file(const std::string &path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

void write_file(const std::string &path, const std::string &content) {
    std::filesystem::remove(path); /* some file systems sync a file that is truncated and written again */
    std::ofstream(path, std::ios::binary) << content;
}

std::string record_line(const record &item, const std::string &subject) {
    std::string line = std::to_string(item.time_ticks) + " " + record_kinds[item.kind].name;
    auto add = [&line](const char *label, auto value) { line += label + std::to_string(value); };
    if (!subject.empty())
        line += " " + subject;
    unsigned fields = record_kinds[item.kind].fields;
    if (fields & FIELD_MESSAGE) {
        add(" peer=", item.peer);
        add(" tag=", item.tag);
        add(" bytes=", item.bytes);
    }
    if (fields & FIELD_ENVELOPE) {
        add(" peer=", item.peer);
        add(" tag=", item.tag);
    }
    if (fields & FIELD_COLLECTIVE) {
        add(" op=", item.code);
        add(" root=", item.peer);
        add(" sent=", item.bytes);
        add(" received=", item.bytes_received);
    }
    if (fields & FIELD_TARGET)
        add(" target=", item.peer);
    if (fields & FIELD_BYTES)
        add(" bytes=", item.bytes);
    if (fields & FIELD_RECEIVED)
        add(" received=", item.bytes_received);
    if (fields & FIELD_MODE)
        add(" mode=", item.code);
    if (item.kind == RECORD_THROTTLED) {
        add(" calls=", item.calls);
        add(" recursive=", item.code);
    }
    if (fields & FIELD_OBJECT)
        add(" object=", item.object);
    if (fields & FIELD_THREAD)
        add(" thread=", item.peer);
    if (item.kind == RECORD_ACQUIRE || item.kind == RECORD_RELEASE)
        add(" order=", item.order);
    if (item.kind == RECORD_POLLS || item.kind == RECORD_FOLD) {
        add(" calls=", item.calls);
        add(" squared=", item.squared_ticks);
        add(" shortest=", item.shortest_ticks);
        add(" longest=", item.longest_ticks);
    }
    if (fields & FIELD_COUNT)
        add(" count=", item.count);
    if (fields & FIELD_REQUEST)
        add(" request=", item.request);
    if (item.kind == RECORD_ISEND && item.code == SEND_SYNCHRONOUS)
        line += " synchronous";
    if (item.kind == RECORD_COUNTER || item.kind == RECORD_SETTING) {
        char value[32];
        (void)snprintf(value, sizeof value, "=%.17g", item.value);
        add(" #", item.kind == RECORD_COUNTER ? item.code : 0);
        line += value;
    }
    if (item.kind == RECORD_FLUSH)
        add(" end=", item.end_ticks);
    if (item.kind == RECORD_PROGRAM_END)
        add(" status=", item.exit_status);
    if (item.kind == RECORD_CUT || item.kind == RECORD_MISUSE)
        add(" code=", item.code);
    return line;
}

static std::string members_of(const definitions &defined, uint32_t index) {
    std::string text;
    for (uint32_t i = 0; index != NONE && i < defined.groups.items[index].size; i++)
        text += (i ? "," : "") + std::to_string(defined.groups.items[index].ranks[i]);
    return text;
}

static std::string path_of(const definitions &defined, uint32_t context) {
    std::string text;
    for (; context != NONE; context = defined.contexts.items[context].parent)
        text += std::string("<") + defined.functions.items[defined.contexts.items[context].function].name;
    return text;
}

static std::string threads_of(const definitions &defined, uint32_t rank, uint32_t index) {
    const team *found = definitions_team(&defined, rank, index);
    std::string text;
    for (uint32_t i = 0; found && i < found->size; i++)
        text += " " + std::to_string(
                          defined.locations.items[defined.ranks.items[rank].first_location + found->threads[i]].id);
    return text.empty() ? "?" : text;
}

static std::string subject_of(const definitions &defined, uint32_t location, const record &item) {
    if (record_kinds[item.kind].fields & FIELD_TEAM)
        return threads_of(defined, defined.locations.items[location].rank, item.team);
    if (item.kind == RECORD_SAMPLE)
        return path_of(defined, item.context);
    if (item.kind == RECORD_ENTER && item.callers)
        return defined.regions.items[item.region].name + path_of(defined, item.callers - 1);
    if (record_kinds[item.kind].fields & FIELD_REGION || item.kind == RECORD_THROTTLED)
        return defined.regions.items[item.region].name;
    if (item.kind == RECORD_COUNTER)
        return defined.counters.items[item.counter].name;
    if (item.kind == RECORD_SETTING)
        return defined.counters.items[item.counter].name + std::string(" of ") +
               (item.subject == NONE ? "" : defined.regions.items[item.subject].name);
    if (unsigned fields = record_kinds[item.kind].fields & (FIELD_WINDOW | FIELD_FILE))
        return (item.resource == NONE ? "?" : defined.resources[fields == FIELD_FILE].items[item.resource].name) +
               (item.kind != RECORD_GROUP_SYNC
                    ? ""
                    : " with " + (item.group == NONE ? "" : members_of(defined, item.group)));
    if (item.kind == RECORD_OTHER)
        return otf2_record_name(item.code) ? otf2_record_name(item.code) : "Unknown";
    if (!(record_kinds[item.kind].fields & FIELD_COMMUNICATOR))
        return "";
    if (item.communicator == NONE)
        return "?";
    const communicator &used = defined.communicators.items[item.communicator];
    return used.name + ("(" + members_of(defined, used.group)) +
           (used.second_group == NONE ? "" : "|" + members_of(defined, used.second_group)) + ")";
}

Lines read_lines(const trace &source, uint32_t location, std::string *damage) {
    Lines lines;
    std::vector<record> batch(CURSOR_BATCH);
    cursor *reader = source.open_cursor(&source, location);
    while (size_t count = reader->read(reader, batch.data()))
        for (size_t i = 0; i < count; i++)
            lines.push_back(record_line(batch[i], subject_of(source.definitions, location, batch[i])));
    if (damage)
        *damage = reader->damage.message;
    reader->close(reader);
    return lines;
}

testing::AssertionResult same_lines(const Lines &expected, const Lines &actual) {
    auto [wanted, found] = std::mismatch(expected.begin(), expected.end(), actual.begin(), actual.end());
    if (wanted == expected.end() && found == actual.end())
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "record " << wanted - expected.begin() << " should be\n  "
                                       << (wanted == expected.end() ? "the end" : *wanted) << "\nbut is\n  "
                                       << (found == actual.end() ? "the end" : *found);
}
