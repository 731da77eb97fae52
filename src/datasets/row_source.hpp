#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "datasets/row.hpp"
#include "prompts/lengths.hpp"
#include "prompts/source.hpp"

// Turns a dataset's rows into an endless sequence of requests. A data type says only what one row asks.
namespace inferometer::workload {

constexpr std::string_view share_gpt_source =
    "hf://datasets/anon8231489123/ShareGPT_Vicuna_unfiltered/ShareGPT_V3_unfiltered_cleaned_split.json";

struct RowRequest {
  Request request;                   // Its prompt, messages or ids, with any fields and media.
  std::optional<std::string> reply;  // Its length is the output length, unless that is given.
  std::optional<std::int64_t> output_tokens;
};

// Absent for a row that the data type leaves out. Throws BadRow, or Error if no row like it could be sent.
using RowRule = std::function<std::optional<RowRequest>(Row& row)>;

struct RowSourcePlan {
  std::string name;
  std::vector<std::string> files;
  DataColumnNames columns;
  std::string schema_column;  // Empty for none.
  RowRule rule;
  std::string rule_needs;  // Follows "a row needs" in a message.
  // In place of read_row, for a type with a layout of its own.
  std::function<Row(const json::Value&)> read;
  // Changes a copy of the row's request for one ticket.
  std::function<void(const Ticket&, Request&)> finish;
  std::optional<std::uint64_t> rows_a_pass;  // Counts only those that are used.
};

std::int64_t prompt_length(const Request& request, const Tokenizer& tokenizer, SpecialTokens special);

// Throws Error, or warns of the first one that is skipped.
void meet_bad_row(const std::string& file, std::uint64_t line, const BadRow& bad, BadRows rule,
                  std::atomic<bool>& has_warned);

void warn_of_long_column(const std::string& dataset, const std::string& column);  // A Row's `long_unused`.

// Checks the dataset's head and finds the first request, so that a mistake shows before the run.
DataSource make_row_source(const DataInputs& inputs, RowSourcePlan plan);

}  // namespace inferometer::workload
