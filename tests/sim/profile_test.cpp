#include "sim/model/profile.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "base/error.hpp"
#include "base/file.hpp"

namespace inferometer::sim {
namespace {

using testing::HasSubstr;

std::string fault_of(const std::string& yaml) {
  try {
    parse_profile(yaml, "p.yaml");
  } catch (const Error& error) {
    return render(error.diagnostics().front(), "error");
  }
  return "none";
}

TEST(Profile, TheVersion1FixtureGivesTheRooflinesBounds) {
  const Profile profile = load_profile("tests/fixtures/sim/profile-v1.yaml");
  const Batching& batching = *profile.scheduler.batching;
  const auto step_ms = [&](int decoders, std::int64_t context, std::int64_t prompt) {
    StepLoad load;
    for (int i = 0; i < decoders; ++i) load.add_decode(context, 1);
    load.add_prefill(0, prompt);
    return to_seconds(batching.cost.of(load)) * 1e3;
  };
  EXPECT_NEAR(step_ms(1, 0, 0), 4.79, 0.01);
  EXPECT_NEAR(step_ms(64, 2047, 0), 9.92, 0.01);
  EXPECT_NEAR(step_ms(0, 0, 2048), 34.37, 0.01);
  EXPECT_EQ(profile.scheduler.cache.blocks, 25'720);  // 53.94 GB, in blocks of 2 MiB.
  EXPECT_EQ(profile.scheduler.slots, 256);
  EXPECT_EQ(batching.entry.fixed, 2ms);
  EXPECT_EQ(batching.token_budget, 4096);
  EXPECT_EQ(batching.draft_tokens, 2);
  EXPECT_EQ(context_length(profile, std::nullopt), 8192);
  EXPECT_THROW(context_length(profile, 500'000), Error);
}

TEST(Profile, TheVersion2FixtureIsReadWholeAndWrittenBack) {
  const Profile profile = load_profile("tests/fixtures/sim/profile-v2.yaml");
  const Batching& batching = *profile.scheduler.batching;
  StepLoad load;
  for (int i = 0; i < 3; ++i) load.add_decode(10, 1);
  load.add_prefill(0, 100);
  EXPECT_EQ(batching.cost.of(load), 5ms + 3ms + 10ms + 7ms);
  EXPECT_NEAR(to_seconds(batching.entry.of({1000, 100, 8})), 0.003 * std::exp(3 * std::tanh(0.2)), 1e-8);
  EXPECT_NEAR(to_seconds(batching.entry.of({1, 100, 8})), 0.002, 1e-5);
  EXPECT_EQ(to_yaml(profile), read_file("tests/fixtures/sim/profile-v2.yaml", 1 << 16));
}

TEST(Profile, EachShippedOneIsCreditedAndCheckedOrSaysThatItIsAnEstimate) {
  for (const std::string_view name : shipped_profiles()) {
    const Profile profile = load_profile(std::string{name});
    EXPECT_THAT(profile.source, HasSubstr(profile.evidence ? "held out" : "estimate")) << name;
    EXPECT_NE(profile.credit.empty(), profile.evidence.has_value()) << name;
  }
  EXPECT_EQ(context_length(load_profile("llama-3.1-8b-h100"), std::nullopt), 131'072);
}

TEST(Profile, AWrittenOneReadsBack) {
  Profile profile =
      parse_profile("{version: 1, step: {per_prefill_pair: 1e-10}, engine: {kv_blocks: 7}}", "p");
  profile.source = "a \"run\":\n#1";
  const Profile again = parse_profile(to_yaml(profile), "p");
  EXPECT_EQ(again.source, profile.source);
  EXPECT_EQ(again.scheduler.batching->cost.per_prefill_pair, 1e-10);
  EXPECT_EQ(context_length(again, std::nullopt), 112);
}

TEST(Profile, AFaultIsNamed) {
  const std::string model =
      "model: {parameters: 7e10, layers: 80, hidden_size: 8192, kv_heads: 8, head_size: 128}\n";
  EXPECT_THAT(fault_of(""), HasSubstr("has no version"));
  EXPECT_THAT(fault_of("version: 3\nnew: 1"),
              HasSubstr("p.yaml:1: error: this release reads profiles of version 1"));
  EXPECT_THAT(fault_of("version: 1"), HasSubstr("step takes no time"));
  EXPECT_THAT(fault_of("version: 1\nstep: {overhed: 1}"), HasSubstr("overhead"));
  EXPECT_THAT(fault_of("version: 1\nstep: {overhead: -1}"), HasSubstr("p.yaml:2"));
  EXPECT_THAT(fault_of("version: 1\n" + model), HasSubstr("gpu is missing"));
  EXPECT_THAT(fault_of("version: 1\n" + model + "gpu: {teraflops: 1, bandwidth_gb_s: 1, memory_gb: 80}"),
              HasSubstr("140 GB of weights"));
}

}  // namespace
}  // namespace inferometer::sim
