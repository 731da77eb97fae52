#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "input/bytes.hpp"
#include "remote/hub_download.hpp"

// Parquet as JSON lines, from the program inferometer-parquet, so that only its users need Arrow. Errors name
// `file`.
namespace inferometer::input {

std::unique_ptr<ByteSource> read_parquet(const std::filesystem::path& path, const std::string& file);

// Fetches the footer ahead, so that rows come while the rest downloads.
std::unique_ptr<ByteSource> read_parquet(std::shared_ptr<remote::HubDownload> download,
                                         const std::string& file);

}  // namespace inferometer::input
