#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/bytes.hpp"

namespace inferometer::study {

// A small CSV with named columns, whole in memory. Every fault is an Error with its file and line.
class Sheet {
 public:
  struct Row {
    std::uint64_t line = 0;
    std::vector<std::string> cells;  // One for each name.
  };

  // The header is the first line with two of the `known` names. `hint` says what the file should hold.
  Sheet(input::OpenText text, std::span<const std::string_view> known, std::string hint);

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Row>& rows() const { return rows_; }

  std::optional<std::size_t> column(std::string_view name) const;
  void require(std::string_view name) const;
  std::string_view text(const Row& row, std::string_view name) const;
  // Absent for a blank, or if there is no such column.
  std::optional<double> number(const Row& row, std::string_view name, double least, double most) const;
  std::optional<std::int64_t> count(const Row& row, std::string_view name, std::int64_t most) const;
  double required_number(const Row& row, std::string_view name, double least, double most) const;
  std::optional<double> as_number(std::string_view cell) const;

  [[noreturn]] void refuse(std::uint64_t line, std::string problem, std::string hint = {}) const;

 private:
  void find_decimal_mark(std::span<const std::string_view> known);

  std::string file_, hint_;
  std::uint64_t header_line_ = 0;
  char separator_ = ',', decimal_mark_ = '.';
  std::vector<std::string> names_, keys_;
  std::vector<Row> rows_;
};

}  // namespace inferometer::study
