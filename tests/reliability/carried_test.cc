// A trace as people carry it, and what they give in its place.
#include "tests/end_to_end/harness.h"

class Carried : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        output_of("tar -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz");
    }
};

TEST_F(Carried, OpensAsItIs) {
    const Json expected = json_of("summary archive");
    const std::pair<const char *, const char *> ways[] = {
        {"cp -r archive 'my r\xc3\xa9sum\xc3\xa9 run'", "'my r\xc3\xa9sum\xc3\xa9 run'"},
        {"mkdir parent && cp -r archive parent/run && touch parent/job.log && mkdir parent/journal", "parent"},
        {"cp -r archive renamed && mv renamed/traces.otf2 renamed/monday.otf2 && touch renamed/._monday.otf2",
         "renamed"},
        {"true", "renamed/monday.otf2"},
        {"spur export renamed --to otf2 -o exported", "exported/traces.otf2"},
        {"cp -r archive mixed && zstd -dq --rm mixed/traces/[135].evt.zst", "mixed"},
        {"ln -s archive/traces.otf2 linked.otf2 && ln -s archive latest", "linked.otf2"},
        {"true", "latest"},
        {"cp -r renamed locked && chmod -R a-w locked", "locked"},
    };
    for (auto [preparation, trace] : ways) {
        output_of(preparation);
        EXPECT_EQ(json_of(std::string("summary ") + trace), expected) << trace;
        output_of(std::string("spur view --viewer otf2-print >records ") + trace);
    }
    EXPECT_EQ(output_of("diff -r renamed locked; chmod -R u+w locked"), "");
    output_of("mkdir job && mv journal job/run");
    EXPECT_EQ(json_of("summary job")["ranks"], 15);
}

TEST_F(Carried, AnythingElseIsNamedWithWhatToDo) {
    output_of(
        "tar -cf run.tar archive && gzip -k run.tar && cp run.tar download && touch old.otf && mkdir empty bsc two && "
        "echo '#Paraver (01/01/26 at 10:00)' >bsc/run.prv && cp bsc/run.prv unnamed && cp -r archive two/a && cp -r "
        "journal two/b && "
        "cp -r archive bad && mv bad/traces.otf2 bad/other.otf2 && printf xyz | dd of=bad/other.otf2 bs=1 seek=50 "
        "conv=notrunc");
    output_of("cp -r archive adrift && rm adrift/traces.otf2");
    const std::pair<const char *, const char *> cases[] = {
        {"run.tar.gz", "run.tar.gz is a tar file. Unpack it with `tar -xf`"},
        {"download", "download is a tar file"},
        {"old.otf", "old.otf is an OTF1 trace. spur reads only OTF2"},
        {"unnamed", "unnamed is a Paraver trace"},
        {"bsc", "bsc/run.prv is a Paraver trace"},
        {"empty", "it is empty"},
        {"adrift", "adrift lacks its anchor"},
        {"archive/traces", "is one file of a trace. Give the folder"},
        {"two", "two holds several traces, such as two/a/traces.otf2 and two/b"},
        {"bad", "bad/other.otf2 is damaged: its checksum"},
    };
    for (auto [path, message] : cases) {
        Outcome outcome = run(std::string("spur summary ") + path);
        EXPECT_EQ(outcome.status, 2) << path;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
}
