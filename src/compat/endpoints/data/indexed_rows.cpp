#include "compat/endpoints/data/indexed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/raw_rows.hpp"
#include "datasets/row.hpp"
#include "datasets/samples.hpp"
#include "input/file_names.hpp"
#include "input/files.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr auto prompt_names = name_list("user_prompt", "question", "input", "input_text", "problem", "query");
constexpr auto prompt_roles = name_list("prompt", "system", "messages", "input_tokens");
constexpr auto chat_fields = name_list("tools", "tool_choice", "n", "stop", "logit_bias", "chat_template");
constexpr std::uint64_t max_indexed_rows = 10'000'000;
constexpr std::uint64_t max_indexed_bytes = std::uint64_t{32} << 30U;
constexpr std::size_t most_columns_named = 30;

std::string quoted(const auto& names) {
  std::string text;
  for (const auto& name : names) text += fmt::format("{}\"{}\"", text.empty() ? "" : ", ", excerpt(name, 40));
  return text;
}

// A header that a spreadsheet capitalized names the same column.
auto find_column(auto& columns, std::string_view name) {
  const auto exact = std::ranges::find(columns, name, &json::Value::key);
  if (exact != columns.end()) return exact;
  return std::ranges::find_if(
      columns, [&](const json::Value& column) { return equal_ignoring_case(column.key, name); });
}

// A dataset that was saved with several splits is read from its training split.
std::vector<std::string> files_of(const IndexedDataPlan& plan) {
  for (const char* split : {"", "train"}) {
    const std::filesystem::path saved = std::filesystem::path{plan.path} / split;
    std::error_code ignored;
    if (std::filesystem::exists(saved / "state.json", ignored))
      return input::list_data_files(saved / "data*.arrow");
  }
  std::vector<std::string> files = input::list_data_files(plan.path);
  const auto is_other_split = [&](const std::string& file) {
    return input::split_of(std::filesystem::path{file}.lexically_relative(plan.path).string()) != "train";
  };
  if (plan.format == "huggingface" && !std::ranges::all_of(files, is_other_split))
    std::erase_if(files, is_other_split);
  return files;
}

bool is_role(std::string_view name) {
  return name == "user" || std::ranges::count(prompt_roles, name) + std::ranges::count(chat_fields, name) > 0;
}

// For each role, its column. A parser may call a role by any name that a column of that role may have.
std::map<std::string, std::string> sources_by_role(const IndexedDataPlan& plan) {
  std::map<std::string, std::string> sources;
  for (const auto& [target, source] : plan.parser) {
    std::string role = target == "system_prompt" ? "system" : target;
    if (std::ranges::count(prompt_names, target) > 0) role = "prompt";
    if (role != target && plan.parser.contains(role)) role = target;
    if (!is_role(role)) {
      log::warning({.file = plan.path,
                    .problem = fmt::format("parser.{} has no effect", excerpt(target, 40)),
                    .hint = "a request is made from one column each for " + quoted(prompt_roles)});
    }
    if (!sources.emplace(role, source).second) {
      throw Error{Diagnostic{.file = plan.path,
                             .problem = "parser names two columns that could be the prompt",
                             .hint = "choose with parser.prompt"}};
    }
  }
  return sources;
}

class RowTable {
 public:
  RowTable(const IndexedDataPlan& plan, ApiType api, const AccuracyDataset* scored)
      : plan_{plan}, sources_{sources_by_role(plan)}, scored_{scored}, is_chat_{takes_messages(api)} {
    for (const auto& [role, source] : sources_) {
      unseen_.insert(source);
      if (const auto column = from_name<DataColumn>(role))
        header_names_.at(static_cast<std::size_t>(*column)) = source;
    }
  }

  void read(const std::string& file) {
    const workload::RawRows raw_rows = open(file);
    while (const std::optional<workload::RawRow> raw = raw_rows->next()) {
      bytes_ += raw->json.size();
      if (rows_.size() == max_indexed_rows || bytes_ > max_indexed_bytes) {
        throw Error{Diagnostic{file, raw->line, "this command holds at most 10,000,000 rows or 32 GiB",
                               "take a part of the dataset, or stream it with inferometer run --dataset"}};
      }
      add(file, raw->line, [&] { return raw->parse(); });
    }
  }

  void read(const PresetPlan& preset) {
    for (json::Value& row : read_preset_rows(preset)) {
      add(plan_.path, 0, [&] {
        word_row(preset, row);
        return std::move(row);
      });
    }
  }

  std::vector<Request> finish() && {
    if (rows_.empty()) throw Error{Diagnostic{.file = plan_.path, .problem = "this dataset has no rows"}};
    if (!unseen_.empty()) {
      throw Error{Diagnostic{.file = plan_.path,
                             .problem = fmt::format("parser names {}, which no row has", quoted(unseen_)),
                             .hint = "its other columns are " + quoted(others_)}};
    }
    log::info(fmt::format("Dataset {}: {}{}", plan_.path, count_of(rows_.size(), "row"),
                          others_.empty() ? "" : "; not sent: " + quoted(others_)));
    return std::move(rows_);
  }

 private:
  void add(const std::string& file, std::uint64_t line, const auto& make_row) {
    try {
      json::Value value = make_row();
      std::shared_ptr<const Sample> sample = scored_ ? workload::take_sample(value, *scored_) : nullptr;
      rows_.push_back(request_of(std::move(value), std::filesystem::path{file}.parent_path()));
      rows_.back().sample = std::move(sample);
    } catch (const workload::BadRow& bad) {
      throw Error{Diagnostic{file, line, fmt::format("row {} cannot be sent: {}", rows_.size(), bad.what())}};
    }
  }

  workload::RawRows open(const std::string& file) const {
    try {
      return workload::read_raw_rows(input::open_bytes(file), file, header_names_,
                                     plan_.format == "huggingface" ? "" : plan_.format);
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostics().front();
      if (diagnostic.hint.find("data.columns") != std::string::npos)
        diagnostic.hint = "name it with parser.prompt";
      throw Error{diagnostic};
    }
  }

  // The columns that a request is made from, under the names of their roles.
  json::Value by_role(json::Value row) {
    json::Value chosen{.kind = json::Value::Kind::object};
    const auto take = [&](std::string_view source, std::string_view role) {
      const auto column = find_column(row.children, source);
      if (column == row.children.end() || !column->is_set() || chosen[role].is_set()) return;
      chosen.children.push_back(std::move(*column));
      chosen.children.back().key = role;
      row.children.erase(column);
    };
    std::erase_if(unseen_, [&](const std::string& name) {
      return find_column(row.children, name) != row.children.end();
    });
    // A row's own messages are sent as they are.
    const auto own = sources_.find("messages");
    const auto messages = find_column(row.children, own == sources_.end() ? "messages" : own->second);
    const bool has_messages =
        messages != row.children.end() && messages->is_list() && !messages->children.empty();
    const auto is_used = [&](std::string_view role) {
      return is_role(role) && (!has_messages || (role != "prompt" && role != "system"));
    };
    for (const auto& [role, source] : sources_) {
      if (is_used(role)) take(source, role);
    }
    const auto take_unless_mapped = [&](std::string_view source, std::string_view role) {
      if (is_used(role) && !sources_.contains(std::string{role})) take(source, role);
    };
    for (const std::string_view role : prompt_roles) take_unless_mapped(role, role);
    take_unless_mapped("system_prompt", "system");
    if (const auto name = has_messages || chosen["prompt"].is_set() ? std::nullopt : other_prompt_name(row))
      take_unless_mapped(*name, "prompt");
    if (is_chat_) {
      for (const std::string_view field : chat_fields) take_unless_mapped(field, field);
      take_unless_mapped("user", "user");
    }
    for (const json::Value& column : row.children) {
      if (column.is_set() && others_.size() < most_columns_named) others_.insert(column.key);
    }
    return chosen;
  }

  std::optional<std::string_view> other_prompt_name(const json::Value& row) const {
    if (sources_.contains("prompt")) return std::nullopt;
    std::vector<std::string_view> found;
    std::ranges::copy_if(prompt_names, std::back_inserter(found), [&](std::string_view name) {
      const auto column = find_column(row.children, name);
      return column != row.children.end() && column->is_set();
    });
    if (found.size() > 1)
      throw workload::BadRow{
          fmt::format("each of {} could be the prompt; choose with parser.prompt", quoted(found))};
    return found.empty() ? std::nullopt : std::optional{found.front()};
  }

  void require_prompt(const json::Value& columns) const {
    if (columns["prompt"].is_set() || columns["messages"].is_set() || columns["input_tokens"].is_set())
      return;
    const auto mapped = sources_.find("prompt");
    throw workload::BadRow{
        fmt::format("it has no \"{}\"; name the prompt's column with parser.prompt, from {}",
                    mapped == sources_.end() ? "prompt" : excerpt(mapped->second, 40),
                    others_.empty() ? "none" : quoted(others_))};
  }

  Request request_of(json::Value value, const std::string& folder) {
    if (value.is_object()) {
      value = by_role(std::move(value));
      require_prompt(value);
    }
    const json::Value user = value["user"];
    // It changes what a chat template writes.
    const bool has_empty_system = plan_.preset && value["system"].is_text() && value["system"].text.empty();
    std::erase_if(value.children, [&](const json::Value& column) {
      const bool is_field = is_chat_ && std::ranges::count(chat_fields, column.key) > 0;
      return value.is_object() && !is_field && std::ranges::count(prompt_roles, column.key) == 0;
    });
    workload::Row row = workload::read_row(std::move(value), {}, folder);
    Request request;
    if (!is_chat_ && !row.ids.empty()) {
      request.prompt_ids = std::move(row.ids);
      return request;
    }
    if (row.messages.empty())
      throw workload::BadRow{"it has only token ids, which need openai_completions or sglang"};
    if (!is_chat_ && !row.media.empty())
      throw workload::BadRow{"it has media, which need the api_type openai"};
    const auto replies = std::ranges::find(row.fields, "n", &JsonField::key);
    if (replies != row.fields.end() && replies->json != "1" && replies->json != "1.0")
      throw workload::BadRow{R"(its "n" is not 1, and several replies in one would make TPOT read too low)"};
    request.messages = std::move(row.messages);
    if (has_empty_system) request.messages.insert(request.messages.begin(), {"system", ""});
    request.media = std::move(row.media);
    request.fields = std::move(row.fields);
    if (user.is_set()) request.fields.push_back({"user", user.json()});
    return request;
  }

  const IndexedDataPlan& plan_;
  std::map<std::string, std::string> sources_;
  const AccuracyDataset* scored_;
  bool is_chat_;
  DataColumnNames header_names_;
  std::set<std::string> unseen_, others_;  // The parser's sources; the columns that are not sent.
  std::vector<Request> rows_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

std::vector<Request> read_indexed_rows(const IndexedDataPlan& plan, ApiType api,
                                       const AccuracyDataset* scored) {
  RowTable table{plan, api, scored};
  if (plan.preset) {
    table.read(*plan.preset);
  } else {
    for (const std::string& file : files_of(plan)) table.read(file);
  }
  return std::move(table).finish();
}

}  // namespace inferometer::compat::endpoints
