#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

// Every failure here is an Error that names the file.
namespace inferometer {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_{fd} {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  // Reads up to `size` bytes. Returns 0 only at the end.
  std::size_t read(char* into, std::size_t size);

 private:
  std::filesystem::path path_;
  Descriptor file_;
};

// Creates or empties the file. Writes are not buffered.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void write(std::string_view bytes);

 private:
  std::filesystem::path path_;
  Descriptor file_;
};

// The whole file, which is refused if larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

// Readers see the old content or the new, never a part.
void replace_file(const std::filesystem::path& path, std::string_view content);

// Writes to standard output, without buffering.
void print(std::string_view text);

}  // namespace inferometer
