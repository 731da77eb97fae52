#include "report/log_export.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/error.hpp"

namespace inferometer::report {

records::LogSummary read_reported(const RunInfo& info, const std::filesystem::path& log,
                                  const std::function<void(const Record&)>& visit) {
  const auto& window = info.report.window;
  return records::read_log(log, [&](const Record& record) {
    if (record.id.phase == Phase::measure && (!window || window->holds(record.end))) visit(record);
  });
}

void write_in_parts(const std::filesystem::path& target, const std::function<void(OutputFile&)>& write) {
  const std::filesystem::path partial = fmt::format("{}.{}.partial", target.string(), ::getpid());
  std::error_code code;
  try {
    OutputFile file{partial};
    write(file);
    std::filesystem::rename(partial, target, code);
    if (code)
      throw Error{Diagnostic{.file = target.string(), .problem = "cannot replace: " + code.message()}};
  } catch (const Error&) {
    std::filesystem::remove(partial, code);
    throw;
  }
}

void write_objects_file(const std::filesystem::path& target,
                        const std::function<void(const AddObject&)>& write) {
  write_in_parts(target, [&](OutputFile& file) {
    std::string text;
    json::Writer json{text, json::Writer::Layout::indented};
    json.array([&] {
      write([&](const auto& write_members) {
        json.object([&] { write_members(json); });
        if (text.size() >= block_bytes) file.write(std::exchange(text, {}));
      });
    });
    file.write(text);
  });
}

}  // namespace inferometer::report
