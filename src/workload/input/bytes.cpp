#include "workload/input/bytes.hpp"

#include "core/file.hpp"
#include "workload/input/unpack.hpp"

namespace inferometer::embedded {
std::string_view azure_conv_trace();
}

namespace inferometer::workload {
namespace {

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

}  // namespace

std::unique_ptr<ByteSource> open_bytes(const std::string& path) {
  if (path == "builtin:azure-conv") return std::make_unique<MemoryBytes>(embedded::azure_conv_trace());
  return unpack({}, std::make_unique<FileBytes>(path), path);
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

}  // namespace inferometer::workload
