#include <gmock/gmock.h>

#include "study/selftest/account.hpp"

namespace inferometer::study::selftest {
namespace {

using testing::HasSubstr;
using testing::Not;

Trial streams_at(std::int64_t tokens, double error_p99, Trial::Outcome outcome = Trial::Outcome::held) {
  Trial trial;
  trial.outcome = outcome;
  if (outcome != Trial::Outcome::held) trial.reason = "It was too much.";
  trial.asked_tokens_per_second = tokens;
  trial.ttft_error = metrics::Stats{.percentiles = metrics::Percentiles{{{50, 0.00002}, {99, error_p99}}}};
  return trial;
}

std::string account(const std::vector<Trial>& streams, bool kernel_timestamps = true) {
  Trial short_requests;
  short_requests.requests_per_second = 31'000;
  short_requests.kernel_timestamps = kernel_timestamps;
  return account_of({.cpus = 2, .threads = 1, .sockets = 1008}, streams, short_requests, false);
}

TEST(SelftestAccount, ClaimsOnlyTheHighestLoadThatHeld) {
  const std::string text = account({streams_at(5'000, 0.0001), streams_at(20'000, 0.0004),
                                    streams_at(50'000, 0.03, Trial::Outcome::client_behind)});
  EXPECT_THAT(text, HasSubstr("At least 20,000 tokens a second, which is about 200 streams"));
  EXPECT_THAT(text, HasSubstr("At 50,000: It was too much."));
  EXPECT_THAT(text, HasSubstr("off by 0.020 ms (median) and\n            0.400 ms (p99)"));
  EXPECT_THAT(text, HasSubstr("At least 31,000 one-token requests"));
  EXPECT_THAT(text, Not(HasSubstr("idle CPUs")));
}

TEST(SelftestAccount, ClaimsNothingIfNoLoadHeld) {
  const std::string text = account({streams_at(5'000, 0.03, Trial::Outcome::simulator_behind)});
  EXPECT_THAT(text, HasSubstr("Even the lightest load did not hold"));
  EXPECT_THAT(text, Not(HasSubstr("TTFT is off")));
}

TEST(SelftestAccount, WarnsOfAWideErrorAndOfMissingTimestamps) {
  const std::string text = account({streams_at(5'000, 0.002)}, false);
  EXPECT_THAT(text, HasSubstr("idle CPUs"));
  EXPECT_THAT(text, HasSubstr("gave no timestamps"));
}

}  // namespace
}  // namespace inferometer::study::selftest
