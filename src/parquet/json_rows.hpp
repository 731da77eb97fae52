#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

namespace inferometer::parquet_rows {

// Appends the value in `row` of `array` as JSON.
void append_value(std::string& out, const arrow::Array& array, std::int64_t row);

}  // namespace inferometer::parquet_rows
