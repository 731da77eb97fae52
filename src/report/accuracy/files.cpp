#include "report/accuracy/files.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "json/value.hpp"
#include "records/log.hpp"
#include "report/figures_json.hpp"
#include "report/log_export.hpp"
#include "schedule/stripe.hpp"

namespace inferometer::report {
namespace {

using metrics::Accuracy;

constexpr int format_version = 1;

// As MLPerf's files have them, in the order of `Extractor`.
constexpr auto extractor_classes = name_list("IdentityExtractor", "BoxedMathExtractor", "ABCDExtractor",
                                             "PythonCodeExtractor", "FunctionCallExtractor");
static_assert(extractor_classes.size() == names_of(Extractor{}).size());

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional{text};
}

// Absent where the scores have different scales, or one is still to come from outside.
std::optional<double> average_of(std::span<const Accuracy> phases) {
  double sum = 0;
  for (const Accuracy& phase : phases) {
    if (!phase.score() || best_score(phase.dataset.scorer) != best_score(phases.front().dataset.scorer))
      return std::nullopt;
    sum += *phase.score();
  }
  return sum / static_cast<double>(phases.size());
}

void write_counts(json::Writer& json, const Accuracy& phase) {
  json.field("replies", phase.replies);
  json.field("failed", phase.failed);
  json.field("cancelled", phase.cancelled);
  json.field("not_sent", phase.not_sent());
  json.field("truncated", phase.truncated);
  json.field("without_answer", phase.marks.without_answer);
}

void write_phase(json::Writer& json, const Accuracy& phase) {
  const AccuracyDataset& dataset = phase.dataset;
  json.field("dataset_name", dataset.name);
  json.field("dataset_type", phase.is_inline ? "performance" : "accuracy");
  json.field(
      "extractor",
      unless_empty(phase.is_inline ? "" : extractor_classes.at(static_cast<std::size_t>(dataset.extractor))));
  json.field("scorer", phase.scorer_name());
  json.field("ground_truth_column", unless_empty(dataset.ground_truth));
  json.field("score", phase.score());
  if (dataset.scorer == Scorer::rouge) {
    json.key("rouge").object([&] {
      for (std::size_t i = 0; i < scoring::rouge_names.size(); ++i)
        json.field(scoring::rouge_names[i], phase.rouge(i));
    });
  }
  if (dataset.min_score) {
    json.field("min_score", dataset.min_score);
    json.field("passed", !phase.missed_minimum());
  }
  json.field("unit_samples", dataset.rows);
  json.field("num_repeats", dataset.repeats);
  json.field("total_samples", phase.expected);
  json.field("duration_s", phase.start ? std::optional{to_seconds(*phase.end - *phase.start)} : std::nullopt);
  json.field("complete", phase.score() && phase.lost() == 0);
  json.key("counts").object([&] { write_counts(json, phase); });
}

void write_place(json::Writer& json, const AccuracyDataset& dataset, std::uint64_t index) {
  json.field("dataset", dataset.name);
  json.field("row", index % dataset.rows);
  json.field("repeat", index / dataset.rows);
}

void write_score(json::Writer& json, Scorer scorer, const scoring::Marks& marks) {
  if (scorer != Scorer::external) json.field("score", best_score(scorer) * marks.share(marks.earned, 1));
}

void write_reply(json::Writer& json, const AccuracyDataset& dataset, const Record& record) {
  const Sample& sample = *record.sample;
  const metrics::Graded graded = metrics::grade(dataset, record);
  write_place(json, dataset, record.id.index);
  json.field("outcome", name_of(record.outcome));
  write_score(json, dataset.scorer, graded.marks);
  if (!dataset.ground_truth.empty()) json.field("ground_truth", sample.truth);
  if (record.error) json.field("error", record.error->type);
  if (record.outcome != Outcome::success) return;
  json.field("answer", graded.answer);
  json.field("finish_reason", unless_empty(record.finish_reason));
  json.field("reply", sample.reply);
  if (sample.calls.empty()) return;
  write_objects(json, "tool_calls", sample.calls, [&](const FunctionCall& call) {
    json.field("name", call.name);
    json.field("arguments", call.arguments);
  });
}

}  // namespace

std::string accuracy_json(std::span<const Accuracy> phases,
                          const std::function<void(json::Writer&, const Accuracy&)>& write_more) {
  return json_object([&](json::Writer& json) {
    json.field("format_version", format_version);
    json.field("average_accuracy", average_of(phases));
    write_objects(json, "accuracy_scores", phases, [&](const Accuracy& phase) {
      write_phase(json, phase);
      if (write_more) write_more(json, phase);
    });
  });
}

std::uint64_t replies_in(std::string_view accuracy_json) {
  const json::Value file = json::try_parse(accuracy_json).value_or(json::Value{});
  std::uint64_t replies = 0;
  for (const json::Value& phase : file["accuracy_scores"].children)
    replies += static_cast<std::uint64_t>(phase["counts"]["replies"].integer().value_or(0));
  return replies;
}

void write_replies_file(const RunInfo& info, const std::filesystem::path& log,
                        const std::filesystem::path& target) {
  const std::vector<AccuracyDataset>& datasets = info.accuracy->datasets;
  const schedule::Stripe own{info.load.shard, info.accuracy->concurrency, /*limit_sets_pace=*/true};
  write_in_parts(target, [&](OutputFile& file) {
    std::string text;
    const auto add_line = [&](const auto& write_fields) {
      json::Writer json{text, json::Writer::Layout::one_line};
      json.object([&] { write_fields(json); });
      if (!text.ends_with('\n')) text += '\n';
      if (text.size() >= block_bytes) file.write(std::exchange(text, {}));
    };
    std::vector<std::vector<bool>> seen;
    seen.reserve(datasets.size());
    for (const AccuracyDataset& dataset : datasets) seen.emplace_back(dataset.samples());
    records::read_log(log, [&](const Record& record) {
      if (record.id.phase != Phase::accuracy) return;
      seen.at(record.id.stage).at(record.id.index) = true;
      add_line([&](json::Writer& json) { write_reply(json, datasets[record.id.stage], record); });
    });
    for (std::size_t phase = 0; phase < datasets.size(); ++phase) {
      for (std::uint64_t index = 0; index < seen[phase].size(); ++index) {
        if (seen[phase][index] || !own.owns(index)) continue;
        add_line([&](json::Writer& json) {
          write_place(json, datasets[phase], index);
          json.field("outcome", "not_sent");
          write_score(json, datasets[phase].scorer, {});
        });
      }
    }
    file.write(text);
  });
}

}  // namespace inferometer::report
