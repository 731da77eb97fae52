#include "metrics/structured.hpp"

#include <gtest/gtest.h>

#include "support/records.hpp"

namespace inferometer::metrics {
namespace {

constexpr std::array median{50.0};

Record use_of(std::uint64_t schema, Duration start, Duration latency) {
  Record record = streamed_reply(start, {{latency}}, latency);
  record.constraint = ConstraintCheck{.hash = schema, .verdict = Conformance::valid};
  return record;
}

TEST(SchemaUses, TheFirstIsTheOneSentFirstThoughItEndsLast) {
  SchemaUses uses;
  uses.add(use_of(1, 1s, 1s));
  uses.add(use_of(1, 0s, 5s));
  uses.add(in_stage(1, use_of(1, 9s, 2s)));
  uses.add(in_stage(1, use_of(2, 9s, 7s)));
  const SchemaUseFigures run = uses.of_run(median);
  EXPECT_EQ(run.first.ttft->mean, 6);
  EXPECT_EQ(run.later.ttft->mean, 1.5);
  const SchemaUseFigures second = uses.close(1, median);
  EXPECT_EQ(second.first.ttft->mean, 7);
  EXPECT_EQ(second.later.ttft->mean, 2);
  EXPECT_EQ(uses.of_run(median).later.count, run.later.count);
}

TEST(SchemaUses, EachServerHasItsOwnFirstWhichAWarmUpUsesUp) {
  SchemaUses uses;
  Record warm = use_of(1, 0s, 5s);
  warm.id.phase = Phase::warmup;
  Record elsewhere = use_of(1, 7s, 3s);
  elsewhere.tags.url = "http://other";
  for (const Record& record : {warm, use_of(1, 6s, 1s), elsewhere}) uses.add(record);
  const SchemaUseFigures run = uses.of_run(median);
  EXPECT_EQ(run.first.ttft->total, 3);
  EXPECT_EQ(run.later.ttft->total, 1);
  uses.add(use_of(1, 9s, 1s), false);
  EXPECT_EQ(uses.of_run(median).later.count, 1);
}

TEST(StructuredTally, KeepsTheEarliestExamplesWhateverTheOrder) {
  std::array<StructuredTally, 2> halves;
  for (std::uint64_t index = 20; index-- > 0;) {
    Record record = use_of(1, 0s, 1s);
    record.id.index = index;
    record.constraint->verdict = Conformance::invalid;
    halves[index % 2].add_attempt(record);
    halves[index % 2].add_success(record, figures_of(record));
  }
  halves[0].merge(halves[1]);
  const StructuredFigures figures = halves[0].figures(median).value();
  EXPECT_EQ(figures.checked(), 20);
  ASSERT_EQ(figures.examples_of(Conformance::invalid).size(), 5);
  EXPECT_EQ(figures.examples_of(Conformance::invalid).back().id.index, 4);
}

}  // namespace
}  // namespace inferometer::metrics
