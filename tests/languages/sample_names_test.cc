// Where the names of samples come from.
#include "tests/end_to_end/sampling.h"
#include "tests/languages/builder.h"

using testing::Contains;

namespace {

class SampleNames : public Builder {
protected:
    void SetUp() override {
        Builder::SetUp();
        build("gcc -O2 programs/hot_loader.c -o loader\n"
              "for name in first other; do gcc -O2 -g -shared -fPIC -DNAME=$name programs/hot_library.c -o $name.so; "
              "done");
    }

    Json sample(const std::string &program) const {
        must_record("spur record -o t --sample=1000 " + program);
        return json_of("samples t");
    }
};

TEST_F(SampleNames, LibrariesAtTheSameAddressesAreToldApartAndNeedNotStay) {
    const Json samples = sample("./loader ./first.so ./other.so");
    expect_share(samples, "first", 0.5);
    expect_share(samples, "other", 0.5);
    expect_share(samples, "main", 1, "inclusive_samples");
    EXPECT_THAT(named(samples["functions"], "other")["object"].get<std::string>(), testing::EndsWith("/other.so"));
    output_of("rm loader *.so");
    EXPECT_EQ(json_of("samples t"), samples);
}

TEST_F(SampleNames, ASeparateDebugFileGivesNamesAndLines) {
    output_of("objcopy --only-keep-debug first.so first.debug && strip first.so && "
              "objcopy --add-gnu-debuglink=first.debug first.so");
    expect_share(sample("./loader ./first.so"), "first", 1);
    const Json line = json_of("samples t --lines")["lines"][0];
    EXPECT_THAT(line["file"].get<std::string>(), testing::EndsWith("hot_library.c"));
    const int loop = std::stoi(output_of("grep -n 'for (' programs/hot_library.c"));
    EXPECT_THAT(line["line"].get<int>(), testing::AnyOf(loop, loop + 1));
}

// The function before it in the file is exported, and must not lend its name.
TEST_F(SampleNames, AStrippedFunctionIsOneRowAtItsAddress) {
    std::ostringstream name;
    name << "first.so+0x" << std::hex << std::stoul(output_of("nm first.so | grep ' first$'"), nullptr, 16);
    output_of("strip first.so");
    const Json samples = sample("./loader ./first.so");
    expect_share(samples, name.str(), 1);
    expect_share(samples, "run", 1, "inclusive_samples");
    EXPECT_THAT(warning_codes(samples), Contains("unnamed_functions"));
}

TEST_F(SampleNames, ARebuiltLibraryLendsNoNames) {
    must_record("spur record -o t --sample=1000 bash -c './loader ./first.so && mv other.so first.so'");
    const Json samples = json_of("samples t");
    expect_share(samples, "other", 0);
    EXPECT_THAT(samples["functions"][0]["name"].get<std::string>(), testing::StartsWith("first.so+0x"));
    EXPECT_THAT(warning_codes(samples), Contains("unnamed_functions"));
}

TEST_F(SampleNames, InlinedFunctionsAreNamed) {
    expect_share(sample("shares 1 0.6"), "spin", 0);
    const Json samples = json_of("samples t --inline");
    expect_share(samples, "spin", 1);
    EXPECT_TRUE(named(samples["functions"], "spin")["inlined"]);
}

TEST_F(SampleNames, FortranIsReadableAndNoPieIsNeeded) {
    build("gfortran -no-pie programs/hot_module.f90 -o hot");
    expect_share(sample("./hot"), "physics::relax", 1);
}

} // namespace
