#include "datasets/row_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/constraints.hpp"
#include "datasets/dataset.hpp"
#include "datasets/resized.hpp"
#include "datasets/samples.hpp"
#include "traces/columns.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

// With so many rows in a row left out, the next usable one is not worth waiting for.
constexpr RowBudget longest_gap{100'000, std::size_t{64} << 20U};
constexpr std::size_t most_keys_named = 30;

struct RowPayload final : Payload {
  Request request;
};

std::string joined(const std::vector<std::string>& words) { return fmt::to_string(fmt::join(words, ", ")); }

class RowItems {
 public:
  RowItems(const DataInputs& inputs, RowSourcePlan plan)
      : data_{inputs.plan.data},
        seed_{inputs.plan.seed},
        tokenizer_{inputs.tokenizer},
        special_{inputs.special_tokens()},
        reply_special_{inputs.plan.load.generator == Generator::own ? SpecialTokens::omit
                                                                    : SpecialTokens::include},
        plan_{std::move(plan)},
        dataset_{plan_.name, plan_.files, plan_.columns, data_.dataset} {
    if (inputs.trace && data_.dataset.shuffle) {
      throw Error{"data.shuffle would send this log's requests at other rows' times", "remove it"};
    }
    if (inputs.trace) {
      timed_ = timed_rows(dataset_, *inputs.trace);
      time_column_ = inputs.trace->plan().columns;
    }
    check_head();
    Reader{*this, false, false}.next();
  }

  std::unique_ptr<ItemReader> read(std::uint32_t /*stage*/) const {
    return std::make_unique<Reader>(*this, data_.dataset.shuffle, timed_ != nullptr);
  }

 private:
  class Reader final : public ItemReader {
   public:
    Reader(const RowItems& items, bool shuffles, bool leaves_gaps)
        : items_{items}, shuffles_{shuffles}, leaves_gaps_{leaves_gaps} {
      start_pass();
    }

    std::optional<Item> next() override {
      SkippedRows skipped;
      for (RowBudget gap; !gap.reaches(longest_gap);) {
        const std::optional<RawRow> row = used_ == items_.plan_.rows_a_pass ? std::nullopt : pass_->next();
        if (!row && used_ == 0 && passes_ > 1) fail_as_changed(items_.dataset_.name());
        if (!row && used_ == 0) break;
        if (!row) {
          start_pass();
          sharing_.start_next();
        } else if (std::optional<Item> item = items_.try_row(*row, index_, skipped)) {
          ++used_;
          ++index_;
          const Request& asked = dynamic_cast<const RowPayload&>(*item->payload).request;
          item->pass = sharing_.of_row(asked.messages,
                                       std::string_view{asked.prompt}.substr(0, asked.sharing.system_bytes));
          return item;
        } else if (leaves_gaps_) {
          return Item{.skipped_rows = skipped, .is_left_out = true};
        } else {
          gap.add(*row);
        }
      }
      items_.fail_without_rows(skipped);
    }

   private:
    void start_pass() {
      pass_.reset();
      const Rng rng = rng_for(items_.seed_, "shuffle", passes_++);
      if (items_.timed_) {
        pass_ = items_.timed_();
      } else if (shuffles_ && passes_ == 1 && items_.data_.dataset.preload) {
        pass_ = items_.dataset_.start_python_pass(items_.seed_);
      } else {
        pass_ = items_.dataset_.start_pass(shuffles_ ? std::optional{rng} : std::nullopt);
      }
      used_ = 0;
    }

    const RowItems& items_;
    bool shuffles_, leaves_gaps_;
    RawRows pass_;
    std::uint64_t passes_ = 0, used_ = 0, index_ = 0;
    Passes sharing_;
  };

  Row parse(const RawRow& raw) const {
    if (plan_.read) return plan_.read(raw.parse());
    json::Value value = raw.parse();
    std::shared_ptr<const ReplyConstraint> schema;
    if (!plan_.schema_column.empty()) {
      const std::string file = std::filesystem::path{dataset_.file_of(raw)}.filename();
      schema = take_schema(value, plan_.schema_column, fmt::format("{}:{}", file, raw.line));
    }
    std::shared_ptr<const Sample> sample = data_.scored ? take_sample(value, *data_.scored) : nullptr;
    Row row = read_row(std::move(value), plan_.columns, dataset_.folder_of(raw));
    row.sample = std::move(sample);
    row.schema = std::move(schema);
    return row;
  }

  std::optional<RowRequest> apply_rule(const RawRow& raw, Row& row) const {
    try {
      std::optional<RowRequest> asked = plan_.rule(row);
      if (!asked && data_.scored)
        throw Error{"this row has no prompt", "no row of an accuracy dataset is skipped"};
      return asked;
    } catch (const Error& error) {
      const Diagnostic& fault = error.diagnostics().front();
      throw Error{Diagnostic{dataset_.file_of(raw), raw.line, fault.problem, fault.hint}};
    }
  }

  // The other types' datasets are known to carry columns that no request needs.
  void name_unused(const std::vector<std::string>& keys) const {
    if (data_.type != DataType::file || keys.empty()) return;
    const std::scoped_lock lock{mutex_};
    std::vector<std::string> fresh;
    for (const std::string& key : keys) {
      if (timed_ && !columns_named(Role::time, std::array{std::string_view{key}}, time_column_).empty())
        continue;
      if (named_keys_.size() < most_keys_named && named_keys_.insert(key).second)
        fresh.push_back('"' + excerpt(key, 40) + '"');
    }
    if (fresh.empty()) return;
    log::warning(
        {.file = dataset_.name(),
         .problem = "these parts of its rows are not used: " + joined(fresh),
         .hint = data_.scored
                     ? "the prompt's column must hold the whole question"
                     : "a row is one request, timed by the load; data.columns chooses other columns"});
  }

  void check_head() const {
    std::vector<std::string> used;
    std::set<std::string> unused;
    std::string long_unused;
    bool lacks_length = false;
    const std::size_t usual = data_.dataset.preload ? dataset_head.rows : dataset_.head().size();
    const std::size_t checked = data_.scored ? data_.scored->rows : usual;
    for (const RawRow& raw : std::span{dataset_.head()}.first(std::min(checked, dataset_.head().size()))) {
      try {
        Row row = parse(raw);
        const std::optional<RowRequest> asked = apply_rule(raw, row);
        lacks_length = lacks_length || (asked && !asked->output_tokens && !asked->reply);
        for (const std::string& use : row.used) {
          if (used.size() < most_keys_named && std::ranges::count(used, use) == 0) used.push_back(use);
        }
        unused.insert(row.unused.begin(), row.unused.end());
        if (long_unused.empty()) long_unused = row.long_unused;
      } catch (const BadRow& bad) {
        meet_bad_row(dataset_.file_of(raw), raw.line, bad, data_.dataset.bad_rows, has_named_bad_row_);
      }
    }
    if (lacks_length && !data_.output_length)
      used.push_back(fmt::format("{} tokens out where a row gives no length", default_output_tokens));
    if (!used.empty())
      log::info(fmt::format("Dataset {}: {}; {}", dataset_.name(), dataset_.describe(), joined(used)));
    name_unused({unused.begin(), unused.end()});
    if (data_.type == DataType::file) warn_of_long_column(dataset_.name(), long_unused);
    if (!plan_.read) require_named_columns(used);
  }

  void require_named_columns(const std::vector<std::string>& used) const {
    for (std::size_t i = 0; i < data_.dataset.columns.size() && !used.empty(); ++i) {
      const std::string_view role = name_of(static_cast<DataColumn>(i));
      const bool is_request = role == "prompt" || role == "messages" || role == "input_tokens";
      const auto fills_role = [&](const std::string& use) { return use.starts_with(role); };
      const bool has_no_columns = used.front().starts_with("each row");
      if (data_.dataset.columns[i].empty()) continue;
      if (!has_no_columns && (is_request || std::ranges::any_of(used, fills_role))) continue;
      throw Error{Diagnostic{
          .file = dataset_.name(),
          .problem = fmt::format("data.columns.{} is \"{}\", but no row takes its {} from there", role,
                                 data_.dataset.columns[i], role),
          .hint = "check the name against the first row: " + excerpt(dataset_.head().front().json, 200)}};
    }
  }

  // Absent if the row's own length is filtered out.
  std::optional<std::int64_t> output_length(const RowRequest& asked, std::uint64_t index) const {
    const std::optional<Distribution>& lengths = data_.output_length;
    if (data_.dataset.resize) return default_output_tokens;  // A drawn one takes its place.
    if (is_fixed(lengths) || (!asked.output_tokens && !asked.reply))
      return lengths ? sample(*lengths, rng_for(seed_, "output length", index)) : default_output_tokens;
    const std::int64_t own =
        asked.output_tokens ? *asked.output_tokens : count_tokens(tokenizer_, *asked.reply, reply_special_);
    return own > 0 && passes(lengths, own) ? std::optional{own} : std::nullopt;
  }

  std::optional<Item> try_row(const RawRow& raw, std::uint64_t index, SkippedRows& skipped) const {
    std::optional<RowRequest> asked;
    try {
      Row row = parse(raw);
      asked = apply_rule(raw, row);
      name_unused(row.unused);
    } catch (const BadRow& bad) {
      meet_bad_row(dataset_.file_of(raw), raw.line, bad, data_.dataset.bad_rows, has_named_bad_row_);
      ++skipped.bad;
      return std::nullopt;
    }
    const std::optional<std::int64_t> output = asked ? output_length(*asked, index) : std::nullopt;
    const std::int64_t input = output ? prompt_length(asked->request, tokenizer_, special_) : 0;
    const std::optional<std::int64_t> most = data_.dataset.max_total_tokens;
    const bool fits = data_.dataset.resize || passes(data_.input_length, input);
    if (!output || !fits || (most && input + *output > *most)) {
      ++skipped.filtered;
      return std::nullopt;
    }
    std::size_t bytes = raw.json.size();
    for (const Message& message : asked->request.messages) {
      for (const ContentPart& part : message.parts)
        bytes += part.data.size();  // It may be from another file.
    }
    auto payload = std::make_shared<RowPayload>();
    payload->request = std::move(asked->request);
    payload->request.prompt_tokens = input;
    return Item{.lengths = {input, *output},
                .line = raw.line,
                .payload = std::move(payload),
                .skipped_rows = skipped,
                .row = raw.number,
                .bytes = bytes};
  }

  [[noreturn]] void fail_without_rows(SkippedRows skipped) const {
    std::vector<std::string> needs;
    if (!plan_.rule_needs.empty()) needs.push_back(plan_.rule_needs);
    for (const auto& [side, filter] :
         {std::pair{"input", data_.input_length}, {"output", data_.output_length}}) {
      if (!filter || is_fixed(filter)) continue;
      needs.push_back(fmt::format("{} to {} tokens of {} (the min and max of data.{}_distribution)",
                                  filter->min, filter->max, side, side));
    }
    if (const auto most = data_.dataset.max_total_tokens)
      needs.push_back(fmt::format("at most {} in all", *most));
    throw Error{Diagnostic{.file = dataset_.name(),
                           .problem = fmt::format("no usable row among {}: {} filtered out, {} bad",
                                                  count_of(skipped.bad + skipped.filtered, "row"),
                                                  with_commas(skipped.filtered), with_commas(skipped.bad)),
                           .hint = skipped.filtered > 0 ? "a row needs " + joined(needs)
                                                        : "check that this is the file you meant"}};
  }

  const DataPlan& data_;
  Seed seed_;
  Tokenizer tokenizer_;
  SpecialTokens special_;
  SpecialTokens reply_special_;  // Tools in Python count a reply as they do a prompt.
  RowSourcePlan plan_;
  Dataset dataset_;
  TraceColumns time_column_;
  std::function<RawRows()> timed_;
  mutable std::mutex mutex_;  // For what has been warned of.
  mutable std::set<std::string> named_keys_;
  mutable std::atomic<bool> has_named_bad_row_ = false;
};

}  // namespace

std::int64_t prompt_length(const Request& request, const Tokenizer& tokenizer, SpecialTokens special) {
  std::int64_t tokens = std::ssize(request.prompt_ids);
  if (!request.prompt.empty()) tokens += count_tokens(tokenizer, request.prompt, special);
  for (const Message& message : request.messages) tokens += count_tokens(tokenizer, text_of(message));
  return tokens;
}

void meet_bad_row(const std::string& file, std::uint64_t line, const BadRow& bad, BadRows rule,
                  std::atomic<bool>& has_warned) {
  const std::string problem = fmt::format("bad row: {}", bad.what());
  if (rule == BadRows::error)
    throw Error{Diagnostic{file, line, problem, "mend it, or leave such rows out with --data.bad_rows skip"}};
  if (!has_warned.exchange(true))
    log::warning({file, line, problem, "it is skipped and counted, as any other bad row will be"});
}

void warn_of_long_column(const std::string& dataset, const std::string& column) {
  if (column.empty()) return;
  const std::string name = excerpt(column, 40);
  log::warning({.file = dataset,
                .problem = fmt::format("\"{}\" has more text than the prompt, and is not sent", name),
                .hint = "if the prompt is about it, add --data.columns.context " + name});
}

DataSource make_row_source(const DataInputs& inputs, RowSourcePlan plan) {
  const auto has_lengths = [](const StagePlan& stage) { return stage.input_length || stage.output_length; };
  if (std::ranges::any_of(inputs.plan.load.stages, has_lengths)) {
    throw Error{"a stage cannot have lengths of its own with a dataset, whose rows go on from stage to stage",
                "write the distributions under data"};
  }
  const DataPlan& data = inputs.plan.data;
  DataSource source;
  source.prompts.make = [finish = plan.finish](const Ticket& ticket) {
    Request request = dynamic_cast<const RowPayload&>(*ticket.payload).request;
    if (finish) finish(ticket, request);
    return request;
  };
  source.items.file = plan.name;
  source.items.description =
      fmt::format("from {}{}{}", plan.name, data.dataset.shuffle ? ", shuffled" : "",
                  is_fixed(data.output_length) ? fmt::format(", {} out", largest(*data.output_length)) : "");
  source.items.read =
      std::bind_front(&RowItems::read, std::make_shared<const RowItems>(inputs, std::move(plan)));
  return data.dataset.resize ? resized(std::move(source), inputs) : source;
}

}  // namespace inferometer::workload
