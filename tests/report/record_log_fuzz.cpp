#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"
#include "records/log.hpp"
#include "records/record_line.hpp"
#include "records/run_file.hpp"
#include "report/console.hpp"
#include "report/exports/csv.hpp"
#include "report/html/page.hpp"
#include "report/lifecycle_file.hpp"
#include "report/sessions/files.hpp"
#include "report/tally.hpp"

namespace inferometer {
namespace {

// A record that was read must be written and read again unchanged.
void check_round_trip(const Record& record) {
  std::string first;
  std::string second;
  records::append_line(first, record);
  records::append_line(second, records::parse_line(first).request.value());
  if (first != second) std::abort();
}

// Plain input is a run.json on one line and then records: the fuzzer cannot mutate through zstd.
void report_plain(std::string_view input) {
  const auto next_line = [&] {
    const std::string_view line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(input.size(), line.size() + 1));
    return line;
  };
  const RunInfo info = records::parse_run_file(next_line()).info;
  report::Tally tally{info};
  while (!input.empty()) {
    const auto [record, session] = records::parse_line(next_line());
    if (session) tally.add(*session);
    if (!record) continue;
    check_round_trip(*record);
    tally.add(*record);
  }
  const report::RunSections sections = tally.sections();
  for (const report::Section& stage : sections.stages) report::lifecycle_json(info, stage);
  for (const report::Section& part : sections.parts) report::lifecycle_json(info, part);
  if (sections.sessions) {
    for (const auto& stage : sections.sessions->stages) report::session_json(info, stage);
  }
  report::stages_csv(info, sections);
  if (report::html::run_page(info, sections).find('\x1b') != std::string::npos) std::abort();
  if (report::console_text(info, sections, "", false).find('\x1b') != std::string::npos) std::abort();
}

}  // namespace
}  // namespace inferometer

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  try {
    if (input.starts_with('{')) {
      report_plain(input);
    } else {
      records::LogParser{"log", check_round_trip, std::size_t{1} << 20U}.consume(input);
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
