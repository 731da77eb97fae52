#include "input/bytes.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "input/hub_files.hpp"
#include "input/parquet.hpp"
#include "input/unpack.hpp"

namespace inferometer::embedded {
std::string_view azure_conv_trace();
}

namespace inferometer::input {
namespace {

constexpr std::string_view builtin_trace = "builtin:azure-conv";

class MemoryBytes final : public ByteSource {
 public:
  explicit MemoryBytes(std::string_view bytes) : bytes_{bytes} {}

  std::size_t read(char* into, std::size_t size) override {
    const std::size_t count = bytes_.copy(into, size);
    bytes_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view bytes_;
};

class FileBytes final : public ByteSource {
 public:
  explicit FileBytes(const std::string& path) : file_{path} {}

  std::size_t read(char* into, std::size_t size) override { return file_.read(into, size); }

 private:
  InputFile file_;
};

class DownloadBytes final : public ByteSource {
 public:
  explicit DownloadBytes(std::shared_ptr<remote::HubDownload> download) : download_{std::move(download)} {}

  std::size_t read(char* into, std::size_t size) override {
    const std::size_t count = download_->read_at(offset_, into, size);
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<remote::HubDownload> download_;
  std::uint64_t offset_ = 0;
};

std::unique_ptr<ByteSource> open_builtin(const std::string& name) {
  if (name == builtin_trace) return std::make_unique<MemoryBytes>(embedded::azure_conv_trace());
  throw Error{Diagnostic{.file = name,
                         .problem = "no built-in data has this name",
                         .hint = fmt::format("choose from {}", builtin_trace)}};
}

// The byte after the mark, which starts the first page or the footer, tells it from a text that starts
// "PAR1".
bool is_parquet(std::string& head, ByteSource& bytes) {
  return fill_to(5, head, bytes) && head.starts_with("PAR1") && head[4] != '\t' && head[4] != '\n' &&
         head[4] != '\r' && static_cast<unsigned char>(head[4]) < ' ';
}

std::unique_ptr<ByteSource> open_file(const std::string& path, const std::string& name) {
  auto bytes = std::make_unique<FileBytes>(path);
  std::string head;
  const bool needs_arrow = is_parquet(head, *bytes) || head.starts_with("\xFF\xFF\xFF\xFF");
  if (needs_arrow && std::filesystem::is_regular_file(path)) return read_parquet(path, name);
  return unpack(std::move(head), std::move(bytes), name);
}

std::unique_ptr<ByteSource> open_download(const std::shared_ptr<remote::HubDownload>& download,
                                          const std::string& name) {
  auto bytes = std::make_unique<DownloadBytes>(download);
  std::string head;
  if (is_parquet(head, *bytes)) return read_parquet(download, name);
  return unpack(std::move(head), std::move(bytes), name);
}

}  // namespace

std::unique_ptr<ByteSource> open_bytes(const std::string& path) {
  if (path.starts_with("builtin:")) return open_builtin(path);
  if (!is_hub_name(path)) return open_file(path, path);
  const remote::HubFile file = open_hub_file(path);
  return file.download ? open_download(file.download, path) : open_file(file.cached, path);
}

bool fill_to(std::size_t size, std::string& buffer, ByteSource& source) {
  std::size_t held = buffer.size();
  if (held >= size) return true;
  buffer.resize(size);
  while (held < size) {
    const std::size_t count = source.read(&buffer[held], size - held);
    if (count == 0) break;
    held += count;
  }
  buffer.resize(held);
  return held == size;
}

}  // namespace inferometer::input
