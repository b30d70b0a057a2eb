// What spur's files give away, and where their names can lead.
#include "tests/reliability/every_command.h"

using Privacy = EndToEnd;

TEST_F(Privacy, TracesHaveTheUmaskAndNotTheEnvironment) {
    for (const auto &[mask, modes] : {std::pair{"077", "600\n700\n"}, {"027", "640\n750\n"}, {"002", "664\n775\n"}}) {
        must_record(std::string("umask ") + mask + R"sh(; rm -rf made; mkdir made; cd made; export PASSWORD=0pen5esame
            spur record --no-seal -o journal -- mpirun -np 3 known && spur record --plain -o plain serial threads &&
            spur export journal --to otf2 -o exported && spur report journal -o page.html)sh");
        EXPECT_EQ(output_of("find made -printf '%m\\n' | sort -u"), modes);
        EXPECT_EQ(run("grep -rla -e 0pen5esame -e PASSWORD made").status, 1);
        EXPECT_EQ(run("grep -rla known made/journal/journal/0-0.process").status, 0) << "the search would find it";
    }
}

TEST_F(Privacy, TemporaryFilesArePrivateAndGoAway) {
    if (run("strace -o /dev/null true").status != 0)
        GTEST_SKIP() << "strace cannot trace here";
    output_of(halo_trace + "t 4 2000 && mkdir scratch");
    const std::string calls = output_of(
        R"sh(export TMPDIR=$PWD/scratch ASAN_OPTIONS=detect_leaks=0; umask 0
        strace -f -o spills -e openat spur waits t --memory 64K >/dev/null; grep -h scratch/ spills
        printf '#!/bin/sh\nstat -c %%a "$TMPDIR"/spur-view-*\n' >viewer; chmod +x viewer; spur view t --viewer ./viewer
        ls -A scratch)sh");
    EXPECT_THAT(lines_of(calls), testing::ElementsAre(HasSubstr("O_CREAT|O_EXCL|O_CLOEXEC, 0600"), "700"));
}

TEST_F(Privacy, LinksInsideATraceAreNotFollowed) {
    must_record("spur record --no-seal -o journal -- mpirun -np 3 known && spur export journal --to otf2 -o archive");
    output_of("mkdir old; tar -C old -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz");
    const std::pair<const char *, const char *> links[] = {{"archive", "traces/1.evt"},
                                                           {"archive", "traces/1.def"},
                                                           {"archive", "traces.def"},
                                                           {"archive", "traces"},
                                                           {"archive", "traces.manifest"},
                                                           {"journal", "journal"},
                                                           {"journal", "journal/1-0.process"},
                                                           {"old/journal", "journal/0"},
                                                           {"old/journal", "journal/0/*.frames"}};
    for (const auto &[trace, inner] : links) {
        SCOPED_TRACE(inner);
        output_of(std::string("rm -rf t outside kept; cp -r ") + trace + " t; link=$(ls -d t/" + inner +
                  " | sed -n 1p); mv $link outside; ln -s $PWD/outside $link; cp -r outside kept");
        EXPECT_THAT(run("spur summary t").err, HasSubstr("is a link, and spur follows none inside a trace"));
        record("spur seal t; spur record --force -o t true");
        output_of("diff -r outside kept");
    }
    output_of("echo secret >outside.txt; ln -s $PWD/outside.txt archive/traces/0.snap");
    EXPECT_THAT(run("spur export archive --to otf2 -o copy").err, HasSubstr("0.snap is a link"));
    EXPECT_EQ(run("grep -r secret copy").status, 1);
}

TEST_F(Privacy, PlantedLinksRedirectNoWrite) {
    output_of("mkdir victim");
    for (const std::string planted : {"journal", ".spur-sealing", "traces"}) {
        record("rm -rf t; mkdir t; ln -s ../victim t/" + planted + "; spur record -o t serial events 5");
        record("rm -rf t; spur record --no-seal -o t serial events 5; ln -s ../victim t/" + planted + "; spur seal t");
        EXPECT_EQ(output_of("ls -A victim"), "") << planted;
    }
    record("rm -r t; spur record -o t -- bash -c 'ln -s $PWD/victim t/journal/deaths; "
           "for name in 0-{1,2,3,4,5,6,7,8}.process 0-{0,1,2,3,4,5,6,7,8,9}.symbols; do ln -s $PWD/victim/file "
           "t/journal/$name; done; "
           "serial events 5; kill $$'");
    EXPECT_EQ(output_of("ls -A victim"), "");
}
