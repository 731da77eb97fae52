#include "workload/trace/formats.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "core/text.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

struct Format {
  std::string_view name, shape;
  bool (*looks_like)(std::string_view head);
  std::unique_ptr<TraceRows> (*read)(LineReader lines, Findings& findings);
};

constexpr std::array formats{
    Format{"AzurePublicDataset", "CSV with the columns TIMESTAMP, ContextTokens and GeneratedTokens",
           looks_like_azure, read_azure},
};

std::string known_formats() {
  std::string text;
  for (const Format& format : formats) {
    text += fmt::format("{}{} is {}", text.empty() ? "" : "; ", format.name, format.shape);
  }
  return text;
}

}  // namespace

std::unique_ptr<TraceRows> read_trace(std::unique_ptr<ByteSource> bytes, const std::string& file,
                                      std::string_view format, Findings& findings) {
  LineReader lines{decode_text(std::move(bytes), file), file, max_line_bytes};
  const std::string_view head = lines.peek();
  if (trim(head).empty()) {
    throw Error{Diagnostic{.file = file, .problem = "the trace is empty", .hint = known_formats()}};
  }
  for (const Format& known : formats) {
    const bool allowed = format.empty() || equal_ignoring_case(format, known.name);
    if (allowed && known.looks_like(head)) return known.read(std::move(lines), findings);
  }
  std::string_view text = trim(head);
  throw Error{Diagnostic{.file = file,
                         .problem = fmt::format("this is not a trace in {} format; it starts with \"{}\"",
                                                format.empty() ? "a known" : fmt::format("the {}", format),
                                                excerpt(take_line(text), 60)),
                         .hint = known_formats()}};
}

}  // namespace inferometer::workload
