#include "workload/input/bytes.hpp"

#include "core/file.hpp"

namespace inferometer::workload {
namespace {

class FileBytes final : public ByteSource {
 public:
  explicit FileBytes(const std::string& path) : file_{path} {}

  std::size_t read(char* into, std::size_t size) override { return file_.read(into, size); }

 private:
  InputFile file_;
};

}  // namespace

std::unique_ptr<ByteSource> open_bytes(const std::string& path) { return std::make_unique<FileBytes>(path); }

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
