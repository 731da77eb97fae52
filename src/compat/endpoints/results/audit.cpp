#include "compat/endpoints/results/audit.hpp"

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "report/layout.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::string_view result_file = "audit_result.json";
constexpr std::string_view verdict_file = "verify_OUTPUT_CACHING_TEST.txt";

}  // namespace

AuditResult judge_audit(const AuditPhase& distinct, const AuditPhase& repeated, double threshold) {
  AuditResult result{distinct, repeated, threshold};
  const auto is_whole = [&](const AuditPhase& phase) {
    return phase.completed > 0 &&
           static_cast<double>(phase.completed) >= static_cast<double>(phase.requested) * (1 - threshold);
  };
  if (!is_whole(distinct) || !is_whole(repeated)) {
    result.reason =
        fmt::format("{} of {} distinct and {} of {} repeated requests succeeded, where {:g}% must",
                    with_commas(distinct.completed), with_commas(distinct.requested),
                    with_commas(repeated.completed), with_commas(repeated.requested), 100 * (1 - threshold));
    return result;
  }
  result.passed = repeated.qps < distinct.qps * (1 + threshold);
  result.reason =
      fmt::format("one repeated prompt ran at {} QPS and distinct ones at {}; the limit is {} ({:g}% more)",
                  report::rounded(repeated.qps), report::rounded(distinct.qps),
                  report::rounded(distinct.qps * (1 + threshold)), 100 * threshold);
  return result;
}

void write_audit_files(const AuditResult& result, const std::filesystem::path& folder) {
  std::string text;
  json::Writer json{text, json::Writer::Layout::indented};
  json.object([&] {
    json.field("test", std::string_view{"output_caching_test"});
    json.field("passed", result.passed);
    json.field("threshold", result.threshold);
    for (const auto& [name, phase] : {std::pair{"ref", result.distinct}, {"audit", result.repeated}}) {
      json.field(fmt::format("{}_qps", name), phase.qps);
      json.field(fmt::format("{}_completed", name), phase.completed);
      json.field(fmt::format("{}_requested", name), phase.requested);
    }
    json.field("reason", result.reason);
  });
  replace_file(folder / result_file, text);
  // MLPerf's checker looks for this line.
  replace_file(folder / verdict_file,
               fmt::format("Performance check pass: {}\n", result.passed ? "True" : "False"));
}

}  // namespace inferometer::compat::endpoints
