#include "report/tally.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/random.hpp"
#include "report/lifecycle_file.hpp"
#include "support/slot_server.hpp"

namespace inferometer::report {
namespace {

// The text of every lifecycle file of three stages, in which one label of five comes late and one queues.
std::vector<std::string> labelled_files(std::size_t part_bytes, bool closes_early) {
  RunInfo info = run_of({at_rate(20, 10), at_rate(20, 10), at_rate(20, 10)});
  info.report.labels.per_stage = true;
  std::vector<std::string> files;
  const auto save = [&](const Section& section) { files.push_back(lifecycle_json(info, section)); };
  Tally tally{info, save, part_bytes};
  Rng rng{1};
  for (std::uint32_t stage = 0; stage < 3; ++stage) {
    for (std::uint64_t index = 0; index < 200; ++index) {
      const std::uint64_t label = rng.below(stage == 0 ? 4 : 5);
      const Duration ttft = Duration{rng.below(50'000'000)} + 10ms * (label == 0 ? 4 * index : 1);
      Record record =
          streamed_reply(20s * stage + 50ms * index, {{ttft}, {ttft + 1us * rng.below(9000)}}, ttft + 9ms);
      record.id = {Phase::measure, stage, index};
      record.tags.label = std::to_string(label);
      tally.add(record);
    }
    if (closes_early) tally.close_through(stage);
  }
  const RunSections sections = tally.sections();
  save(sections.summary);
  for (const Section& part : sections.parts) save(part);
  return files;
}

TEST(Tally, GivesTheSameFilesHoweverLittleItKeepsInMemory) {
  const std::vector<std::string> kept = labelled_files(metrics::Shelf::usual_budget, false);
  ASSERT_EQ(kept.size(), (4 + 5 + 5) + 3 + 1 + 5);
  EXPECT_EQ(labelled_files(metrics::Shelf::usual_budget, true), kept);
  EXPECT_EQ(labelled_files(4000, true), kept);
  EXPECT_EQ(labelled_files(4000, false), kept);
}

TEST(Tally, AClosedStageKeepsItsIntervalsButNotItsAttempts) {
  const RunInfo info = run_of({at_rate(20, 10)});
  std::size_t heard = 0;
  Tally tally{info, [&](const Section& stage) { heard = stage.attempts->size(); }};
  for (const Record& record : SlotServer{}.serve(info.load.stages[0], Arrival::even)) tally.add(record);
  EXPECT_EQ(tally.stage(0), nullptr);
  tally.close_through(0);
  EXPECT_EQ(heard, 200);
  EXPECT_EQ(tally.stage(0)->attempts, nullptr);
  EXPECT_FALSE(tally.stage(0)->intervals.value().headline.empty());
}

}  // namespace
}  // namespace inferometer::report
