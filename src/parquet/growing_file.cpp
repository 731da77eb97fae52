#include "growing_file.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"

namespace inferometer::parquet_rows {
namespace {

constexpr int look_every_ms = 5;

std::int64_t size_of(int file) {
  struct stat status{};
  return ::fstat(file, &status) == 0 ? status.st_size : 0;
}

// NOLINTNEXTLINE(misc-multiple-inheritance): it is Arrow's class that has two bases.
class GrowingFile final : public arrow::io::RandomAccessFile {
 public:
  GrowingFile(int file, std::int64_t size, int end)
      : file_{file}, end_{end}, size_{size}, end_starts_{size - size_of(end)} {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }

  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<std::int64_t> Read(std::int64_t size, void* into) override {
    size = within_file(size);
    for (std::int64_t done = 0; done < size;) {
      const bool in_end = position_ >= end_starts_;
      const ssize_t count =
          ::pread(in_end ? end_ : file_, static_cast<char*>(into) + done,
                  static_cast<std::size_t>(size - done), in_end ? position_ - end_starts_ : position_);
      if (count < 0) return arrow::Status::IOError(describe_errno(errno));
      pollfd output{.fd = STDOUT_FILENO};
      if (count == 0 && ::poll(&output, 1, look_every_ms) > 0)
        return arrow::Status::IOError("nobody reads the rows");
      done += count;
      position_ += count;
    }
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(within_file(size)));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

 private:
  std::int64_t within_file(std::int64_t size) const {
    return std::max<std::int64_t>(0, std::min(size, size_ - position_));
  }

  int file_, end_;
  std::int64_t size_, end_starts_;
  std::int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> growing_file(int file, std::int64_t final_size, int end) {
  return std::make_shared<GrowingFile>(file, final_size, end);
}

}  // namespace inferometer::parquet_rows
