#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/steering.hpp"
#include "base/text.hpp"

namespace inferometer {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path, std::string_view action, int code) {
  std::string hint;
  if (code == ENOENT && path.is_relative()) hint = "a relative path starts from the working directory";
  if (code == ENOSPC || code == EDQUOT) hint = "free some space, or write to another disk";
  if (code == EFBIG) hint = "raise the limit on a file's size (ulimit -f)";
  throw Error{Diagnostic{.file = path.string(),
                         .problem = fmt::format("cannot {}: {}", action, describe_errno(code)),
                         .hint = hint}};
}

void write_all(int fd, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(path, "write", errno);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

InputFile::InputFile(std::filesystem::path path)
    : path_{std::move(path)}, file_{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)} {
  if (!file_) fail(path_, "open", errno);
}

std::size_t InputFile::read(char* into, std::size_t size) {
  while (true) {
    const ssize_t count = ::read(file_.get(), into, size);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) fail(path_, "read", errno);
  }
}

OutputFile::OutputFile(std::filesystem::path path)
    : path_{std::move(path)}, file_{::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)} {
  if (!file_) fail(path_, "create", errno);
}

void OutputFile::write(std::string_view bytes) { write_all(file_.get(), bytes, path_); }

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  InputFile file{path};
  std::string content;
  std::string block(std::size_t{64} << 10U, '\0');
  while (const std::size_t count = file.read(block.data(), block.size())) {
    content.append(block, 0, count);
    if (content.size() > max_bytes) {
      throw Error{Diagnostic{.file = path.string(),
                             .problem = fmt::format("is over the limit of {} bytes", with_commas(max_bytes)),
                             .hint = "check that this is the file you meant"}};
    }
  }
  return content;
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path partial = fmt::format("{}.{}.partial", path.string(), ::getpid());
  const Descriptor file{::open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file) fail(path, "create", errno);
  try {
    write_all(file.get(), content, path);
    if (::rename(partial.c_str(), path.c_str()) != 0) fail(path, "replace", errno);
  } catch (const Error&) {
    ::unlink(partial.c_str());
    throw;
  }
}

void print(std::string_view text) {
  std::string safe{text};
  escape_steering(safe);
  write_all(STDOUT_FILENO, safe, "standard output");
}

}  // namespace inferometer
