#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>

#include "base/file.hpp"
#include "json/writer.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "records/log.hpp"

// For the files that are made by reading the record log again.
namespace inferometer::report {

// How much text to gather before a write.
constexpr std::size_t block_bytes = std::size_t{256} << 10U;

// Visits the measured records, or those of them in the plan's window.
records::LogSummary read_reported(const RunInfo& info, const std::filesystem::path& log,
                                  const std::function<void(const Record&)>& visit);

// `target` appears only once it is whole.
void write_in_parts(const std::filesystem::path& target, const std::function<void(OutputFile&)>& write);

// The same for a JSON array. `write` is given a function that adds an object, by its members.
using AddObject = std::function<void(const std::function<void(json::Writer&)>&)>;
void write_objects_file(const std::filesystem::path& target,
                        const std::function<void(const AddObject&)>& write);

}  // namespace inferometer::report
