#include <gmock/gmock.h>

#include "config/loading.hpp"

namespace inferometer::config {
namespace {

Loaded load_lengths(const std::string& lengths) {
  return load_over_minimal("data: {type: random, input_distribution: " + lengths + "}");
}

TEST(Formula, IsSavedAsTheBlockThatItStandsFor) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"'Normal(512, 128)'", "{mean: 512, std_dev: 128}"},
      {"' 100 + 2*normal( 8*8 ,1e1 ) - 28'", "{mean: 200, std_dev: 20}"},
      {"'Max(16, Min(Normal(2000, 500), 4096))'", "{mean: 2000, std_dev: 500, min: 16, max: 4096}"},
      {"'Min(Uniform(64, 256) / 2, 999)'", "{type: uniform, min: 32, max: 128}"},
      {"'Poisson(64)'", "{type: poisson, mean: 64}"},
      {"'Max(3, -(1 - 9))'", "{type: fixed, mean: 8}"}};
  for (const auto& [formula, block] : cases) {
    const Loaded loaded = load_lengths(formula);
    EXPECT_EQ(loaded.errors + loaded.warnings, "") << formula;
    EXPECT_EQ(loaded.saved, load_lengths(block).saved) << formula;
  }
}

TEST(Formula, ALogNormalsParametersAreThoseOfItsLogarithm) {
  const Loaded loaded = load_over_minimal("{}", {{"--input-len", "LogNormal(6, 0.5)"}});
  EXPECT_THAT(loaded.saved, testing::HasSubstr("mean: 457.14"));     // exp(6.125)
  EXPECT_THAT(loaded.saved, testing::HasSubstr("std_dev: 243.63"));  // That times sqrt(exp(0.25) - 1).
}

TEST(Formula, WhatNoBlockCanSayIsRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"Gamma(2, 100)", R"(has "gamma", which is not supported)"},
      {"Normal(5, 1) + Normal(5, 1)", "a second distribution"},
      {"128 + Poisson(64)", "into another kind"},
      {"Min(Uniform(1, 9), 5)", "cuts its distribution"},
      {"Normal(512)", R"(lacks a ",")"},
      {"Normal(5, -1)", "negative deviation"},
      {"Normal(1/0, 1)", "no finite value"},
      {"Normal(5, 1) x", "after its end"},
      {std::string(100'000, '('), "too long"}};
  for (const auto& [formula, words] : cases)
    EXPECT_THAT(load_lengths("'" + formula + "'").errors, testing::HasSubstr(words));
}

}  // namespace
}  // namespace inferometer::config
