#include "report/analysis/stage_point.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cmath>
#include <string>

#include "base/encodings.hpp"
#include "base/error.hpp"

namespace inferometer::report {

StagePoint parse_stage_point(std::string_view bytes) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(decode_file(bytes)).get(root))
    throw Error{fmt::format("not valid JSON: {}", simdjson::error_message(error))};
  const auto number = [&](const std::string& pointer, double scale = 1) -> std::optional<double> {
    constexpr double largest = 1e15;  // gnuplot cannot scale an axis to just any number.
    double value = 0;
    if (root.at_pointer(pointer).get(value) != simdjson::SUCCESS || std::abs(value) > largest)
      return std::nullopt;
    return value * scale;
  };
  if (!root["successes"].is_object()) throw Error{R"(it has no "successes")"};

  StagePoint point;
  if (const auto concurrency = number("/load_summary/concurrency"); concurrency > 0) {
    point.concurrency = concurrency;
  } else {
    point.rate = number("/load_summary/achieved_rate");
    if (!point.rate) throw Error{R"(it has no "load_summary.achieved_rate")"};
  }
  point.ttft = number("/successes/latency/time_to_first_token/mean", 1000);
  point.ntpot = number("/successes/latency/normalized_time_per_output_token/mean", 1000);
  point.itl = number("/successes/latency/inter_token_latency/mean", 1000);
  point.input_tokens = number("/successes/throughput/input_tokens_per_sec");
  point.output_tokens = number("/successes/throughput/output_tokens_per_sec");
  point.total_tokens = number("/successes/throughput/total_tokens_per_sec");
  point.goodput_percentage = number("/successes/goodput_metrics/goodput_percentage");
  point.request_goodput = number("/successes/goodput_metrics/request_goodput");
  if (!point.request_goodput)
    point.request_goodput = number("/successes/goodput_metrics/request_goodput_rate");
  return point;
}

}  // namespace inferometer::report
