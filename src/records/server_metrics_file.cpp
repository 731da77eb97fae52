#include "records/server_metrics_file.hpp"

#include <algorithm>

#include "base/encodings.hpp"
#include "base/file.hpp"
#include "records/codec.hpp"

namespace inferometer::records {

// These stay out of the unnamed namespace, where the codec's argument-dependent look-up would miss them.
// NOLINTBEGIN(misc-use-internal-linkage)
template <class Io>
void describe(Io& io, Subject<Io, CounterGrowth> counter) {
  io.required("name", counter.name);
  io.required("value", counter.value);
}

template <class Io>
void describe(Io& io, Subject<Io, HistogramGrowth> histogram) {
  io.required("name", histogram.name);
  io.required("count", histogram.count);
  io.required("sum", histogram.sum);
  io.required("bounds", histogram.bounds);
  io.required("counts", histogram.counts);
}

template <class Io>
void describe(Io& io, Subject<Io, StageMetrics> stage) {
  io.required("stage", stage.stage);
  io.required("start_ns", stage.start);
  io.required("end_ns", stage.end);
  io.required("counters", stage.counters);
  io.required("histograms", stage.histograms);
}

template <class Io>
void describe(Io& io, Subject<Io, GaugeSeries> gauge) {
  io.required("name", gauge.name);
  io.required("times_ms", gauge.times_ms);
  io.required("values", gauge.values);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::int64_t file_version = 1;

template <class Io>
void describe_metrics(Io& io, Subject<Io, ServerMetrics> metrics) {
  io.required("source", metrics.source);
  io.required("summary", metrics.summary);
  io.required("per_stage", metrics.per_stage);
  io.required("problems", metrics.problems);
  io.required("stages", metrics.stages);
  io.required("gauges", metrics.gauges);
}

void check_lengths(const ServerMetrics& metrics) {
  const auto is_uneven = [](const HistogramGrowth& h) { return h.bounds.size() != h.counts.size(); };
  for (const StageMetrics& stage : metrics.stages) {
    if (std::ranges::any_of(stage.histograms, is_uneven))
      throw Error{R"("bounds" and "counts" differ in length)"};
  }
  for (const GaugeSeries& gauge : metrics.gauges) {
    if (gauge.times_ms.size() != gauge.values.size())
      throw Error{R"("times_ms" and "values" differ in length)"};
  }
}

ServerMetrics parse(std::string_view json) {
  json = without_byte_order_mark(json);
  simdjson::dom::parser parser;
  Decoder decoder{parser, json};
  std::int64_t version = 0;
  decoder.required("format_version", version);
  if (version != file_version) {
    throw Error{fmt::format("has format version {}, and this release reads {}", version, file_version),
                "use a newer inferometer"};
  }
  ServerMetrics metrics;
  describe_metrics(decoder, metrics);
  check_lengths(metrics);
  return metrics;
}

}  // namespace

std::string to_json(const ServerMetrics& metrics) {
  return versioned_json(file_version, json::Writer::Layout::one_line,
                        [&](Encoder& encoder) { describe_metrics(encoder, metrics); });
}

ServerMetrics read_server_metrics_file(const std::filesystem::path& path) {
  const std::string json = read_file(path, std::size_t{256} << 20U);
  try {
    return parse(json);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = path.string();
    throw Error{diagnostic};
  }
}

}  // namespace inferometer::records
