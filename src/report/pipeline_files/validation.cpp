#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/number.hpp"
#include "report/figures_json.hpp"
#include "report/pipeline_files/pipeline_files.hpp"

namespace inferometer::report {
namespace {

bool exceeds(double one, double other) {
  return one - other > 1e-9 + 1e-6 * std::max(std::abs(one), std::abs(other));
}

double or_none(const json::Value& count) { return count.number().value_or(0); }

void write_group(json::Writer& out, const auto& findings, std::optional<std::string_view> file) {
  for (const std::string_view severity : {"warning", "error"}) {
    auto own = findings;
    std::erase_if(own, [&](const auto& finding) { return finding.is_error != (severity == "error"); });
    write_objects(out, fmt::format("{}s", severity), own, [&](const auto& finding) {
      out.field("check", finding.check);
      out.field("severity", severity);
      out.field("message", finding.message);
      out.field("report", file);
    });
  }
}

}  // namespace

void Validation::check_spreads(const json::Value& block, const std::string& path, const std::string& check,
                               std::vector<Finding>& findings) {
  std::map<double, double> ranked;
  for (const json::Value& member : block.children) {
    if (member.is_object()) check_spreads(member, path + member.key + '.', check, findings);
    if (!member.is_number()) continue;
    if (member.key == "median") ranked[50] = *member.number();
    if (const auto rank =
            member.key.starts_with('p') ? parse_number<double>(member.key.substr(1)) : std::nullopt)
      ranked[*rank] = *member.number();
  }
  const auto least = block["min"].number();
  const auto most = block["max"].number();
  if (!least || !most) return;
  ranked[-1] = *least;
  ranked[101] = *most;
  const auto falls = [](const auto& lower, const auto& higher) {
    return exceeds(lower.second, higher.second);
  };
  if (std::ranges::adjacent_find(ranked, falls) != ranked.end())
    findings.push_back({check, path + "* do not rise from min to max"});
  if (const auto mean = block["mean"].number(); mean && (exceeds(*least, *mean) || exceeds(*mean, *most)))
    findings.push_back({check, path + "mean is not between min and max"});
}

Validation::Counts Validation::check_file(const std::string& file, const std::string& scope,
                                          const json::Value& content) {
  std::vector<Finding>& findings = files_.emplace_back(file, std::vector<Finding>{}).second;
  const json::Value& successes = content["successes"];
  const Counts counts{or_none(content["load_summary"]["count"]), or_none(successes["count"]),
                      or_none(content["failures"]["count"])};
  if (counts.sent != counts.succeeded + counts.failed + or_none(content["load_summary"]["cancelled"]))
    findings.push_back(
        {scope + ".counts", "successes, failures and cancellations do not add up to load_summary.count"});
  check_spreads(content, "", scope + ".distributions", findings);
  if (const auto rate = successes["throughput"]["requests_per_sec"].number()) {
    const double implied = *rate * or_none(content["benchmark_time_seconds"]);
    if (exceeds(implied, counts.succeeded) || exceeds(counts.succeeded, implied))
      findings.push_back(
          {scope + ".throughput", "requests_per_sec over benchmark_time_seconds is not successes.count"});
  }
  if (const double mismatches = or_none(successes["token_count_mismatches"]); mismatches > 0) {
    findings.push_back(
        {scope + ".token_mismatches",
         fmt::format("the client and the server count {:.0f} of the replies differently", mismatches),
         false});
  }
  if (content["validity"]["verdict"].text == "invalid") {
    for (const json::Value& reason : content["validity"]["reasons"].children)
      findings.push_back(
          {fmt::format("{}.validity.{}", scope, reason["code"].text), reason["message"].text, false});
  }
  return counts;
}

void Validation::add_summary(const std::string& file, const json::Value& content) {
  summary_ = check_file(file, "summary", content);
}

void Validation::add_stage(const std::string& file, const json::Value& content) {
  const Counts counts = check_file(file, "per_stage", content);
  of_stages_ = {of_stages_.sent + counts.sent, of_stages_.succeeded + counts.succeeded,
                of_stages_.failed + counts.failed};
  ++stages_;
}

std::string Validation::json(std::size_t planned_stages) const {
  std::vector<Finding> between;
  if (summary_ && stages_ > 0 && *summary_ != of_stages_)
    between.push_back({"cross_report.stage_totals", "the stages' counts do not add up to the summary's"});
  if (stages_ < planned_stages) {
    between.push_back({"cross_report.configured_stages",
                       fmt::format("only {} of {} stages have a file", stages_, planned_stages), false});
  }
  return json_object([&](json::Writer& out) {
    out.key("global").object([&] { write_group(out, between, std::nullopt); });
    out.key("reports").object([&] {
      for (const auto& file : files_)
        out.key(file.first).object([&] { write_group(out, file.second, file.first); });
    });
  });
}

}  // namespace inferometer::report
