#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

// The datasets that mlcommons/endpoints knows by name, such as `gpqa::gptoss`.
namespace inferometer::compat::endpoints {

// `params` below is a dataset's `generate_params`.
struct KnownDataset {
  std::string_view name;
  std::string_view preset;  // What may follow the "::".
  std::string_view keys;    // Those of `params` that are its own, with spaces between.
  // The preset's, with {column} for a row's value. Empty: the row's own columns are sent.
  std::string_view prompt, system;
  bool has_own_words = false;  // Those two ask for what endpoints' ask for, in other words.

  // Where endpoints keeps the rows that it has prepared, below its folder of datasets.
  std::string (*cached_file)(const json::Value& params);
  // The published files, in order. Throws Error if there are none that can be read here.
  std::vector<std::string> (*published_files)(const json::Value& params);
  // Both leave rows that are prepared already as they are. The first is for each row as it is read.
  void (*prepare_row)(json::Value& row) = nullptr;
  void (*prepare_all)(std::vector<json::Value>& rows, const json::Value& params) = nullptr;
};

const KnownDataset* find_known_dataset(std::string_view name);  // Null for any other name.

// The subsets of BFCL that one request can test, by category.
struct BfclCategory {
  std::string_view name, subsets;
};
std::span<const BfclCategory> bfcl_categories();
void select_bfcl_rows(std::vector<json::Value>& rows, const json::Value& params);

struct PresetPlan {
  const KnownDataset* dataset = nullptr;
  bool is_worded = false;  // The name has the preset.
  json::Value params;
  std::string path;  // The user's own copy, if any.
};

// From the user's copy, or else endpoints' own, or else the published one. Throws Error.
std::vector<json::Value> read_preset_rows(const PresetPlan& plan);

// Adds the columns that are sent. Throws BadRow.
void word_row(const PresetPlan& plan, json::Value& row);

}  // namespace inferometer::compat::endpoints
