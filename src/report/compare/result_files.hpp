#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/compare/side.hpp"

// Reads what other benchmarks write: vLLM's, SGLang's, InferenceX's, inference-perf, aiperf and guidellm.
namespace inferometer::report {

// One benchmark, at one load.
struct FileResult {
  Side side;  // Its figures and facts, and a name that tells it from the others of its file or folder.
  std::string label;                        // What the user called it, if anything.
  std::optional<double> concurrency, rate;  // With both, the first is a cap. With neither, all went at once.
  std::optional<double> seconds;
  // Whatever else the file says of how it was run: metadata, a sweep's overrides, the lengths asked for.
  std::map<std::string, std::string> settings;
  std::optional<double> kv_tokens;  // The size of the server's cache.
  std::optional<bool> caches_prefixes;

  // Equal for repeats of one benchmark.
  std::string point() const;
};

// In the file's order, and never empty. Does no I/O, and throws an Error that names no file.
std::vector<FileResult> parse_results(std::string_view text);

// The same, but empty for JSON of another kind.
std::vector<FileResult> parse_any_results(std::string_view text);

// Of a file, or of all the result files in and under a folder, such as a sweep's. Never empty. Throws Error.
std::vector<FileResult> read_results(const std::filesystem::path& path);

// Whether this is for `read_results`: a file that is not a run's run.json, or a folder with such results and
// no run.
bool is_foreign(const std::filesystem::path& path);

}  // namespace inferometer::report
