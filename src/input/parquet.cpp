#include "input/parquet.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/program.hpp"
#include "base/text.hpp"

namespace inferometer::input {
namespace {

namespace fs = std::filesystem;

constexpr const char* program = "inferometer-parquet";
constexpr const char* how_to_install =
    "with pip, install 'inferometer[parquet]'; with apt, the inferometer-parquet .deb; in a checkout, run "
    "`./dev build inferometer-parquet`, and keep that program beside inferometer or on PATH";
constexpr std::uint64_t first_footer_read = std::uint64_t{64} << 10U;  // Arrow's.
constexpr std::uint64_t max_footer_bytes = std::uint64_t{64} << 20U;
constexpr int check_download_every_ms = 20;

std::string program_path() {
  std::error_code error;
  const fs::path beside = fs::read_symlink("/proc/self/exe", error).parent_path() / program;
  return !error && fs::exists(beside, error) ? beside.string() : program;
}

// The footer, which a file's last eight bytes give the length of. Empty if it cannot be had ahead.
std::string fetch_footer(const remote::HubDownload& download, std::uint64_t size) {
  if (size <= first_footer_read) return "";
  std::string end = download.fetch_end(size - first_footer_read);
  if (!end.ends_with("PAR1")) return "";
  std::uint64_t length = 0;
  for (std::size_t byte = 5; byte <= 8; ++byte)
    length = length << 8U | static_cast<unsigned char>(end[end.size() - byte]);
  length += 8;
  if (length <= end.size()) return end;
  return length < std::min(size, max_footer_bytes) ? download.fetch_end(size - length) : "";
}

class ParquetRows final : public ByteSource {
 public:
  // `footer` is the end of a file that `download` is still writing.
  ParquetRows(int input, std::string file, std::shared_ptr<remote::HubDownload> download,
              std::string_view footer)
      : file_{std::move(file)}, download_{std::move(download)} {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(errno);
    rows_ = Descriptor{ends[0]};
    const Descriptor output{ends[1]};
    const MemoryFile ahead;
    if (std::cmp_not_equal(::write(ahead.descriptor(), footer.data(), footer.size()), footer.size()))
      fail_to_start(errno);
    const std::string flag = download_ ? fmt::format("--growing-to={}", download_->size().value_or(0)) : "-";
    const int error = start_program(
        {program_path(), flag}, {input, output.get(), complaints_.descriptor(), ahead.descriptor()}, child_);
    if (error != 0) fail_to_start(error);
  }
  ParquetRows(const ParquetRows&) = delete;
  ParquetRows& operator=(const ParquetRows&) = delete;

  ~ParquetRows() override {
    if (child_ == 0) return;
    ::kill(child_, SIGKILL);
    reap();
  }

  std::size_t read(char* into, std::size_t size) override {
    while (child_ != 0) {
      pollfd ready{.fd = rows_.get(), .events = POLLIN};
      if (::poll(&ready, 1, download_ ? check_download_every_ms : -1) <= 0) {
        if (download_) download_->check();
        continue;
      }
      const ssize_t count = ::read(rows_.get(), into, size);
      if (count > 0) return static_cast<std::size_t>(count);
      if (count == 0 || errno != EINTR) status_ = reap();
    }
    if (status_ != 0) fail_to_read();
    if (download_) download_->wait_until_cached();
    return 0;
  }

 private:
  // Where SIGCHLD is ignored there is no status, and the rows that came are all there is to go by.
  int reap() { return std::max(exit_status_of(std::exchange(child_, 0)), 0); }

  [[noreturn]] void fail_to_start(int code) const {
    throw Error{Diagnostic{.file = file_,
                           .problem = fmt::format("reading Parquet needs the program {}, which {}", program,
                                                  code == ENOENT ? "is not installed"
                                                                 : "did not start: " + describe_errno(code)),
                           .hint = how_to_install}};
  }

  [[noreturn]] void fail_to_read() const {
    std::array<char, 1000> text{};
    const ssize_t count =
        std::max<ssize_t>(0, ::pread(complaints_.descriptor(), text.data(), text.size(), 0));
    std::string cause{trim({text.data(), static_cast<std::size_t>(count)})};
    if (WIFSIGNALED(status_)) cause = fmt::format("{} was ended by signal {}", program, WTERMSIG(status_));
    const bool lacks_arrow = WIFEXITED(status_) && WEXITSTATUS(status_) == 127;
    throw Error{Diagnostic{.file = file_,
                           .problem = "cannot read this Parquet file: " + cause,
                           .hint = lacks_arrow ? how_to_install : ""}};
  }

  std::string file_;
  std::shared_ptr<remote::HubDownload> download_;
  MemoryFile complaints_;
  Descriptor rows_;
  pid_t child_ = 0;
  int status_ = 0;
};

}  // namespace

std::unique_ptr<ByteSource> read_parquet(const fs::path& path, const std::string& file) {
  const Descriptor input{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!input) throw Error{Diagnostic{.file = file, .problem = "cannot open: " + describe_errno(errno)}};
  return std::make_unique<ParquetRows>(input.get(), file, nullptr, "");
}

std::unique_ptr<ByteSource> read_parquet(std::shared_ptr<remote::HubDownload> download,
                                         const std::string& file) {
  const std::optional<std::uint64_t> size = download->size();
  if (!size) return read_parquet(download->wait_until_cached(), file);
  const std::string footer = fetch_footer(*download, *size);
  const int input = download->descriptor();
  return std::make_unique<ParquetRows>(input, file, std::move(download), footer);
}

}  // namespace inferometer::input
