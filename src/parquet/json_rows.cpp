#include "json_rows.hpp"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>
#include <arrow/visit_array_inline.h>
#include <parquet/exception.h>

#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/base64.hpp"
#include "base/json_text.hpp"

namespace inferometer::parquet_rows {
namespace {

void append_number(std::string& out, auto number) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

void append_real(std::string& out, auto number) {
  if (std::isfinite(number)) {
    append_number(out, number);
  } else {
    out += "null";
  }
}

void append_list(std::string& out, const arrow::Array& values, std::int64_t first, std::int64_t count) {
  out += '[';
  for (std::int64_t i = 0; i < count; ++i) {
    if (i > 0) out += ',';
    append_value(out, values, first + i);
  }
  out += ']';
}

void append_struct(std::string& out, const arrow::StructArray& array, std::int64_t row) {
  out += '{';
  for (int i = 0; i < array.num_fields(); ++i) {
    if (i > 0) out += ',';
    append_json_string(out, array.type()->field(i)->name());
    out += ':';
    append_value(out, *array.field(i), row);
  }
  out += '}';
}

void append_map(std::string& out, const arrow::MapArray& array, std::int64_t row) {
  out += '{';
  for (std::int64_t i = array.value_offset(row); i < array.value_offset(row + 1); ++i) {
    if (i > array.value_offset(row)) out += ',';
    std::string key;
    append_value(key, *array.keys(), i);
    out += key.starts_with('"') ? key : json_string(key);
    out += ':';
    append_value(out, *array.items(), i);
  }
  out += '}';
}

void append_seconds(std::string& out, const arrow::DurationArray& array, std::int64_t row) {
  constexpr std::array per_second{1.0, 1e3, 1e6, 1e9};
  const arrow::TimeUnit::type unit = static_cast<const arrow::DurationType&>(*array.type()).unit();
  append_real(out, static_cast<double>(array.Value(row)) / per_second.at(unit));
}

// Times and decimals, as Arrow prints them. A time with a zone is printed in UTC, with a Z.
std::string printed(const arrow::Array& array, std::int64_t row) {
  PARQUET_ASSIGN_OR_THROW(const std::shared_ptr<arrow::Scalar> scalar, array.GetScalar(row));
  return scalar->ToString();
}

struct Writer {
  std::string& out;
  std::int64_t row;

  template <class Array>
  // NOLINTNEXTLINE(readability-identifier-naming): Arrow calls it by this name.
  arrow::Status Visit(const Array& array) {
    using Type = Array::TypeClass;
    constexpr arrow::Type::type id = Type::type_id;
    if constexpr (id == arrow::Type::BOOL) {
      out += array.Value(row) ? "true" : "false";
    } else if constexpr (arrow::is_integer(id)) {
      append_number(out, array.Value(row));
    } else if constexpr (id == arrow::Type::HALF_FLOAT) {
      append_real(out, arrow::util::Float16::FromBits(array.Value(row)).ToFloat());
    } else if constexpr (arrow::is_floating(id)) {
      append_real(out, array.Value(row));
    } else if constexpr (arrow::is_decimal(id)) {
      out += printed(array, row);
    } else if constexpr (id == arrow::Type::DURATION) {
      append_seconds(out, array, row);
    } else if constexpr (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) {
      append_json_string(out, array.GetView(row));
    } else if constexpr (arrow::is_base_binary_like(id) || id == arrow::Type::BINARY_VIEW ||
                         id == arrow::Type::FIXED_SIZE_BINARY) {
      out.append("\"").append(base64(array.GetView(row))).append("\"");
    } else if constexpr (id == arrow::Type::MAP) {
      append_map(out, array, row);
    } else if constexpr (arrow::is_list(id) || arrow::is_list_view(id)) {
      append_list(out, *array.values(), array.value_offset(row), array.value_length(row));
    } else if constexpr (id == arrow::Type::STRUCT) {
      append_struct(out, array, row);
    } else if constexpr (id == arrow::Type::DICTIONARY) {
      append_value(out, *array.dictionary(), array.GetValueIndex(row));
    } else if constexpr (id == arrow::Type::EXTENSION) {
      append_value(out, *array.storage(), row);
    } else {
      append_json_string(out, printed(array, row));
    }
    return arrow::Status::OK();
  }
};

}  // namespace

void append_value(std::string& out, const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) {
    out += "null";
    return;
  }
  Writer writer{out, row};
  PARQUET_THROW_NOT_OK(arrow::VisitArrayInline(array, &writer));
}

}  // namespace inferometer::parquet_rows
