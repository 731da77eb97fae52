#include "compat/endpoints/results/turn_scores.hpp"

#include <map>
#include <utility>

#include "compat/endpoints/results/events.hpp"
#include "json/writer.hpp"
#include "metrics/accuracy.hpp"
#include "records/log.hpp"
#include "report/log_export.hpp"

namespace inferometer::compat::endpoints {
namespace {

void write_words(json::Writer& json, const std::vector<std::string>& words) {
  json.array([&] {
    for (const std::string& word : words) json.value(word);
  });
}

void write_turn(json::Writer& json, const Record& record, const scoring::TurnGrade& grade) {
  const Rubric& rubric = *record.turn->rubric;
  json.field("conversation_id", record.turn->session_id);
  json.field("turn", turn_number(*record.turn) + 1);  // The recorded reply's.
  json.field("domain", name_of(rubric.domain));
  if (record.outcome != Outcome::success) json.field("missing", true);
  if (rubric.domain == Domain::coding) {
    write_words(json.key("gt_actions"), rubric.expected);
    write_words(json.key("model_actions"), grade.found);
  } else {
    write_words(json.key("gt_intents"), rubric.expected);
    json.field("model_intent", grade.found.empty() ? std::nullopt : std::optional{grade.found.front()});
  }
  json.field("score", grade.score);
}

void write_totals(json::Writer& json, const metrics::Accuracy& all, std::uint64_t issued,
                  const std::map<Domain, metrics::TurnAccuracy>& domains) {
  json.field("score", all.score());
  json.key("turns").object([&] {
    json.field("issued", issued);
    json.field("expected", all.expected);
    json.field("observed", all.replies);
    json.field("missing", all.lost());
    json.field("scored", all.expected);
  });
  json.key("domains").object([&] {
    for (const auto& [domain, turns] : domains) {
      const std::optional<metrics::Accuracy> part = turns.result();
      if (!part) continue;
      json.key(name_of(domain)).object([&] {
        json.field("score", part->score());
        json.field("scored", part->expected);
      });
    }
  });
}

}  // namespace

void write_turn_scores(const std::filesystem::path& log, const std::filesystem::path& target) {
  report::write_in_parts(target, [&](OutputFile& file) {
    std::string text;
    json::Writer json{text, json::Writer::Layout::indented};
    metrics::TurnAccuracy all;
    std::map<Domain, metrics::TurnAccuracy> domains;
    std::uint64_t issued = 0;
    const auto add = [&](const Record& record) {
      if (record.id.phase == Phase::measure) ++issued;
      const Rubric* rubric = metrics::rubric_of(record);
      if (!rubric) return;
      all.add(record);
      domains[rubric->domain].add(record);
      if (const auto grade = metrics::grade_of(record))
        json.object([&] { write_turn(json, record, *grade); });
      if (text.size() >= report::block_bytes) file.write(std::exchange(text, {}));
    };
    json.object([&] {
      json.key("per_turn").array([&] { records::read_log(log, add); });
      write_totals(json, all.result().value_or(metrics::Accuracy{}), issued, domains);
    });
    file.write(text);
  });
}

}  // namespace inferometer::compat::endpoints
