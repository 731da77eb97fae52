#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "datasets/conversation.hpp"
#include "datasets/row.hpp"
#include "workload/dataset_rows.hpp"

namespace inferometer::workload {
namespace {

void check_row(const RawRow& raw) {
  try {
    for (const Exchange& exchange : read_conversation(parse_json(raw.json), {}, "").exchanges) {
      if (exchange.asked.empty() || exchange.delay.count() < 0) std::abort();
    }
    const Row row = read_row(parse_json(raw.json), {}, "");
    if (row.output_tokens && *row.output_tokens < 1) std::abort();
  } catch (const BadRow& bad) {
    if (*bad.what() == 0) std::abort();
  }
}

}  // namespace
}  // namespace inferometer::workload

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::workload;
  for (const char* file : {"d.jsonl", "d.csv", "d.txt", "d.yaml"}) {
    try {
      std::uint64_t line = 1;
      for (const RawRow& raw : raw_rows_in({reinterpret_cast<const char*>(data), size}, file)) {
        if (raw.line < line) std::abort();
        line = raw.line;
        check_row(raw);
      }
    } catch (const inferometer::Error& error) {
      if (error.diagnostics().front().file.empty()) std::abort();
    }
  }
  return 0;
}
