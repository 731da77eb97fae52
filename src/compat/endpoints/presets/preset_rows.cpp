#include <fmt/args.h>
#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "compat/endpoints/presets/presets.hpp"
#include "datasets/raw_rows.hpp"
#include "input/files.hpp"
#include "input/table.hpp"

namespace inferometer::compat::endpoints {
namespace {

// One of LiveCodeBench's has its test cases.
constexpr std::size_t max_published_row_bytes = std::size_t{1} << 30U;

// MLPerf's Llama 3.1 task sends bare text, with none of a chat's markers.
constexpr std::string_view bare_template =
    "{{ bos_token }}{% for turn in messages %}{{ turn['content'] | trim }}{% endfor %}";

std::vector<std::string> preset_files(const PresetPlan& plan) {
  if (!plan.path.empty()) return input::list_data_files(plan.path);
  const json::Value& folder = plan.params["datasets_dir"];
  const auto cached = std::filesystem::path{folder.is_set() ? folder.text : "dataset_cache"} /
                      plan.dataset->cached_file(plan.params);
  std::error_code ignored;
  if (!plan.params["force_regenerate"].is_true() && std::filesystem::is_regular_file(cached, ignored))
    return {cached.string()};
  return plan.dataset->published_files(plan.params);
}

workload::RawRows open_preset_file(const std::string& file) {
  if (input::data_extension(file) != "jsonl")
    return workload::read_raw_rows(input::open_bytes(file), file, {});
  return workload::stream_of(
      [reader = input::JsonReader{input::open_text(input::open_bytes(file), file), max_published_row_bytes,
                                  "check that this is the file you meant"}]() mutable {
        std::string* json = reader.next();
        return json ? std::optional{workload::RawRow{std::move(*json), reader.line(),
                                                     std::string{reader.problem()}}}
                    : std::nullopt;
      });
}

std::string filled(std::string_view format, const json::Value& row) {
  fmt::dynamic_format_arg_store<fmt::format_context> columns;
  for (const json::Value& column : row.children) {
    if (column.is_text() || !column.is_set()) {
      columns.push_back(fmt::arg(column.key.c_str(), fmt::string_view{column.text}));
    } else {
      columns.push_back(fmt::arg(column.key.c_str(), column.json()));
    }
  }
  try {
    return fmt::vformat(format, columns);
  } catch (const fmt::format_error&) {
    std::string names;
    for (const json::Value& column : row.children) names += fmt::format(" {{{}}}", column.key);
    throw workload::BadRow{fmt::format("\"{}\" has a stray brace, or names a column that is not among{}",
                                       excerpt(format, 400), excerpt(names, 400))};
  }
}

}  // namespace

std::vector<json::Value> read_preset_rows(const PresetPlan& plan) {
  std::vector<json::Value> rows;
  for (const std::string& file : preset_files(plan)) {
    log::info(fmt::format("Reading {} from {}", plan.dataset->name, file));
    const workload::RawRows raw_rows = open_preset_file(file);
    while (const std::optional<workload::RawRow> raw = raw_rows->next()) {
      try {
        json::Value& row = rows.emplace_back(raw->parse());
        if (plan.dataset->prepare_row) plan.dataset->prepare_row(row);
      } catch (const workload::BadRow& bad) {
        throw Error{Diagnostic{file, raw->line, fmt::format("this row cannot be read: {}", bad.what())}};
      }
    }
  }
  if (plan.dataset->prepare_all) plan.dataset->prepare_all(rows, plan.params);
  return rows;
}

void word_row(const PresetPlan& plan, json::Value& row) {
  const auto word = [&](const char* role, std::string_view usual) {
    const json::Value& own = plan.params[role];
    if (own.is_set() || (plan.is_worded && !usual.empty()))
      row.put(role, json::text(filled(own.is_set() ? own.text : usual, row)));
  };
  word("system", plan.dataset->system);
  word("prompt", plan.dataset->prompt);
  if (!plan.is_worded) return;
  if (plan.dataset->preset == "llama3_8b") row.put("chat_template", json::text(std::string{bare_template}));
  if (const std::string& image = row["product_image_base64"].text; !image.empty()) {
    const std::string url = fmt::format("data:image/{};base64,{}", row["product_image_format"].text, image);
    row.put("prompt", json::list({json::object({{"type", json::text("text")}, {"text", row["prompt"]}}),
                                  json::object({{"type", json::text("image_url")},
                                                {"image_url", json::object({{"url", json::text(url)}})}})}));
  }
}

}  // namespace inferometer::compat::endpoints
