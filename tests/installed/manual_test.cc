// Runs the commands of each page: all lines of a block marked sh, and those after "$ " in one marked console.
#include <filesystem>
#include <fstream>
#include <map>
#include <regex>

#include "tests/end_to_end/harness.h"

namespace {

using Lines = std::vector<std::string>;

// These need another machine or a download, or are the project's own scripts, which CI and check-install run.
const std::regex not_here("(rsync|micromamba|sudo|module|bazel|git|tar|tools/|.ci/|PATH=~|WITH_|CC=)[^]*");

// What a page takes for granted, besides ./app and a run.spur.
const std::map<std::string, std::string> settings = {
    {"clusters", "srun() { mpirun -np 2 \"$@\"; }; SLURM_JOB_ID=7"},
    {"code", "cp $SOURCE/docs/examples/in.slab ."},
    {"comparing", "cp -r run.spur before.spur; cp -r run.spur after.spur; cp -r run.spur good.spur"},
    {"explain", "sed 's/STEPS = 200/STEPS = 40/' $SOURCE/docs/examples/particles.c >particles.c"},
    {"functions",
     "echo 'int main() {}' >app.cc; echo 'SCOREP_REGION_NAMES_BEGIN SCOREP_REGION_NAMES_END' >scorep.filter"},
    {"exports",
     "printf '#!/bin/sh\\nexec otf2-print \"$@\"' >vampir; chmod +x vampir; export PATH=$PWD:$PATH DISPLAY=:0"},
    {"hybrid", "sed 's/STEPS = 60/STEPS = 5/' $SOURCE/docs/examples/triangle.c >triangle.c"},
    {"io", "cp $SOURCE/docs/examples/checkpoint.c ."},
    {"languages", "cp $SOURCE/docs/examples/dot.* .; cp heat.c app.c"},
    {"openfoam", R"sh(blockMesh() { # coarser, and with OpenFOAM's own profile
        sed -i -E 's/\([0-9]+ [0-9]+ 1\) simple/(4 4 1) simple/' system/blockMeshDict
        echo 'profiling { active true; }' >>system/controlDict
        mkdir tools && cp $SOURCE/tools/compare_foam_profile.py tools && command blockMesh
    })sh"},
    {"petsc", "mpicc /usr/share/petsc/3.18/share/petsc/examples/src/snes/tutorials/ex19.c "
              "$(pkg-config --cflags --libs petsc) -lm -o ex19"},
    {"placement", "sed 's/STEPS = 40/STEPS = 2/' $SOURCE/docs/examples/hybrid.c >hybrid.c"},
    {"scaling", "sed 's/STEPS = 60/STEPS = 5/' $SOURCE/docs/examples/triangle.c >triangle.c"},
    {"sampling", "cp /usr/share/lammps/examples/melt/in.melt ."},
};

Lines pages() {
    Lines found = {"README.md", "CONTRIBUTING.md"};
    for (const auto &entry : std::filesystem::directory_iterator("docs"))
        if (entry.path().extension() == ".md")
            found.push_back(entry.path());
    return found;
}

Lines commands_of(const std::string &page) {
    Lines commands;
    std::ifstream text(page);
    std::string fence;
    bool goes_on = false;
    for (std::string line; std::getline(text, line);) {
        if (line.rfind("```", 0) == 0)
            fence = fence.empty() ? line : "";
        else if (goes_on)
            commands.back() += "\n" + line;
        else if (fence == "```sh" && !line.empty() && line[0] != '#')
            commands.push_back(line);
        else if (fence == "```console" && line.rfind("$ ", 0) == 0)
            commands.push_back(line.substr(2));
        else if (fence == "```" && std::regex_match(line, std::regex(R"((\$ |spur [a-z]+ |mpirun |mpicc |tools/).*)")))
            ADD_FAILURE() << page << " has a command in a block that is not marked: " << line;
        goes_on = fence == "```sh" && !line.empty() && line.back() == '\\';
    }
    return commands;
}

class Manual : public EndToEnd, public testing::WithParamInterface<std::string> {};

TEST_P(Manual, CommandsWork) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the manual's commands do not link a sanitizer";
#endif
    const auto setting = settings.find(std::filesystem::path(GetParam()).stem());
    std::string script = R"sh(set -e; trap 'echo "failed: $BASH_COMMAND" >&2' ERR
        export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
        cp $SOURCE/docs/examples/heat.c . && sed 's/STEPS = 400/STEPS = 10/' heat.c >short.c
        mpicc -O2 short.c $(pkg-config --cflags --libs spur) -o app
        $SOURCE/tools/bench/halo_trace run.spur 16 200
        )sh" + (setting == settings.end() ? "" : setting->second) +
                         "\n";
    for (const std::string &command : commands_of(GetParam())) {
        std::smatch output;
        if (std::regex_match(command, not_here))
            continue;
        if (std::regex_search(command, output, std::regex("spur record .*-o (\\S+)")))
            script += "rm -rf " + output[1].str() + "\n";
        script += command + "\n";
    }
    output_of(script);
}

INSTANTIATE_TEST_SUITE_P(Pages, Manual, testing::ValuesIn([] {
                             Lines with_commands;
                             for (const std::string &page : pages()) {
                                 const Lines all = commands_of(page);
                                 if (std::any_of(all.begin(), all.end(), [](const std::string &command) {
                                         return !std::regex_match(command, not_here);
                                     }))
                                     with_commands.push_back(page);
                             }
                             return with_commands;
                         }()),
                         [](const auto &page) { return std::filesystem::path(page.param).stem().string(); });

// They are not run here. What tools/test does not know, it passes on to Bazel.
TEST(Pages, NameOnlyScriptsAndOptionsThatExist) {
    const std::regex call(R"((?:^|\s)((?:tools|\.ci)/[\w/-]+)(?=\s|$)([^#]*))");
    const std::regex option(R"(--(?!test_)[a-z-]+)");
    size_t count = 0;
    for (const std::string &page : pages()) {
        for (const std::string &command : commands_of(page)) {
            std::smatch found;
            if (!std::regex_search(command, found, call))
                continue;
            count++;
            std::ifstream in(found.str(1));
            const std::string script(std::istreambuf_iterator<char>(in), {});
            EXPECT_THAT(script, testing::StartsWith("#!")) << page << ": " << command;
            for (std::sregex_iterator at(found[2].first, found[2].second, option), end; at != end; ++at)
                EXPECT_TRUE(std::regex_search(script, std::regex(at->str() + "(?![a-z-])"))) << page << ": " << command;
        }
    }
    EXPECT_GT(count, 10U);
}

TEST(Pages, LinksLeadSomewhere) {
    const std::regex link(R"(\]\(([\w/.]*\.md)?(#[\w-]+)?\))");
    auto anchors_of = [](const std::filesystem::path &page) {
        Lines anchors = {""};
        std::ifstream text(page);
        for (std::string line; std::getline(text, line);) {
            if (line.rfind('#', 0) != 0)
                continue;
            line = std::regex_replace(line, std::regex(R"(^#+ |[^\w -])"), "");
            std::transform(line.begin(), line.end(), line.begin(), [](char c) { return c == ' ' ? '-' : tolower(c); });
            anchors.push_back("#" + line);
        }
        return anchors;
    };
    for (const std::string &page : pages()) {
        std::ifstream in(page);
        const std::string text(std::istreambuf_iterator<char>(in), {});
        for (std::sregex_iterator at(text.begin(), text.end(), link), end; at != end; ++at) {
            std::filesystem::path target = page;
            if ((*at)[1].matched)
                target.replace_filename((*at)[1].str());
            EXPECT_TRUE(std::filesystem::exists(target)) << page << ": " << at->str();
            EXPECT_THAT(anchors_of(target), testing::Contains((*at)[2].str())) << page << ": " << at->str();
        }
    }
}

} // namespace
