#include "records/server_metrics_file.hpp"

#include <algorithm>

#include "base/encodings.hpp"
#include "records/codec.hpp"

namespace inferometer::records {

// These stay out of the unnamed namespace, where the codec's argument-dependent look-up would miss them.
// NOLINTBEGIN(misc-use-internal-linkage)
void describe(auto& io, Stored<CounterGrowth> auto& counter) {
  io.required("name", counter.name);
  io.required("value", counter.value);
}

void describe(auto& io, Stored<HistogramGrowth> auto& histogram) {
  io.required("name", histogram.name);
  io.required("count", histogram.count);
  io.required("sum", histogram.sum);
  io.required("bounds", histogram.bounds);
  io.required("counts", histogram.counts);
}

void describe(auto& io, Stored<ReplicaMetrics> auto& replica) {
  io.required("name", replica.name);
  io.required("counters", replica.counters);
  io.required("histograms", replica.histograms);
}

void describe(auto& io, Stored<StageMetrics> auto& stage) {
  io.required("stage", stage.stage);
  io.required("start_ns", stage.start);
  io.required("end_ns", stage.end);
  io.required("counters", stage.counters);
  io.required("histograms", stage.histograms);
  if (std::same_as<decltype(io), Decoder&> || !stage.replicas.empty())
    io.optional("replicas", stage.replicas);
}

void describe(auto& io, Stored<GaugeSeries> auto& gauge) {
  io.required("name", gauge.name);
  io.required("times_ms", gauge.times_ms);
  io.required("values", gauge.values);
}

void describe(auto& io, Stored<ServerMetrics> auto& metrics) {
  io.required("source", metrics.source);
  io.required("summary", metrics.summary);
  io.required("per_stage", metrics.per_stage);
  io.required("problems", metrics.problems);
  io.required("stages", metrics.stages);
  io.required("gauges", metrics.gauges);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::int64_t file_version = 1;

ServerMetrics parse_server_metrics(std::string_view json) {
  auto metrics =
      parse_versioned<ServerMetrics>(without_byte_order_mark(json), file_version, "use a newer inferometer");
  const auto is_uneven = [](const HistogramGrowth& h) { return h.bounds.size() != h.counts.size(); };
  for (const StageMetrics& stage : metrics.stages) {
    const auto has_uneven = [&](const auto& part) { return std::ranges::any_of(part.histograms, is_uneven); };
    if (has_uneven(stage) || std::ranges::any_of(stage.replicas, has_uneven))
      throw Error{R"("bounds" and "counts" differ in length)"};
  }
  for (const GaugeSeries& gauge : metrics.gauges) {
    if (gauge.times_ms.size() != gauge.values.size())
      throw Error{R"("times_ms" and "values" differ in length)"};
    if (!std::ranges::is_sorted(gauge.times_ms)) throw Error{R"("times_ms" must be in order)"};
  }
  return metrics;
}

}  // namespace

std::string to_json(const ServerMetrics& metrics) {
  return versioned_json(file_version, json::Writer::Layout::one_line, metrics);
}

ServerMetrics read_server_metrics_file(const std::filesystem::path& path) {
  return read_stored(path, std::size_t{256} << 20U, parse_server_metrics);
}

}  // namespace inferometer::records
