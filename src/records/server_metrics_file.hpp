#pragma once

#include <filesystem>
#include <string>

#include "model/server_metrics.hpp"

namespace inferometer::records {

std::string to_json(const ServerMetrics& metrics);

// Throws an Error that names the file.
ServerMetrics read_server_metrics_file(const std::filesystem::path& path);

}  // namespace inferometer::records
