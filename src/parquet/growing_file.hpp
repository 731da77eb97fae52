#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>

namespace inferometer::parquet_rows {

// A file that another process is writing from start to end. A read waits for its bytes, unless they are in
// `end`, a descriptor with a copy of the file's last ones. The wait fails once standard output is closed.
std::shared_ptr<arrow::io::RandomAccessFile> growing_file(int file, std::int64_t final_size, int end);

}  // namespace inferometer::parquet_rows
