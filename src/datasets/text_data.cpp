#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "datasets/dataset.hpp"
#include "datasets/row_source.hpp"
#include "input/files.hpp"
#include "model/plan/accuracy.hpp"
#include "model/roles.hpp"
#include "prompts/source.hpp"

namespace inferometer::workload {
namespace {

bool is_reply(const Message& message) { return message.role == "assistant"; }

void take_last_as_reply(Row& row) {
  std::string reply = generated_text(row.messages.back());
  if (!trim(reply).empty()) row.reply = std::move(reply);
  row.messages.pop_back();
}

// Keeps the turns from the first question to the last that was answered.
void end_chat_on_question(Row& row) {
  std::vector<Message>& turns = row.messages;
  if (std::erase_if(turns, says_nothing) > 0) row.unused.emplace_back("empty turns");
  // Long conversations were split, and many chat templates refuse a piece that opens with a reply.
  const auto first_question = std::ranges::find(turns, "user", &Message::role);
  turns.erase(std::remove_if(turns.begin(), first_question, is_reply), first_question);
  for (std::size_t size = turns.size(); size >= 2; --size) {
    if (!is_reply(turns[size - 1]) || turns[size - 2].role != "user") continue;
    turns.resize(size);
    take_last_as_reply(row);
    return;
  }
}

// The first two turns, whoever speaks them, as other benchmarks take them.
void keep_first_turn(Row& row) {
  const std::size_t prompt_turns = !row.messages.empty() && row.messages.front().role == "system" ? 2 : 1;
  if (row.messages.size() <= prompt_turns) return;
  if (row.messages.size() > prompt_turns + 1) row.unused.emplace_back("turns after the first");
  row.messages.resize(prompt_turns + 1);
  take_last_as_reply(row);
}

class DatasetRule {
 public:
  explicit DatasetRule(const Plan& plan)
      : type_{plan.data.type}, api_{plan.api.type}, is_chat_{takes_messages(plan.api.type)} {}

  std::optional<RowRequest> operator()(Row& row) const {
    if (!row.api.empty() && row.api != name_of(api_)) {
      throw Error{fmt::format("this row is a request for the {} API", row.api),
                  fmt::format("add --api.type {}", row.api)};
    }
    RowRequest asked;
    if (!row.ids.empty() && !row.messages.empty())
      row.unused.emplace_back(is_chat_ ? "the token ids beside the text" : "the text beside the token ids");
    if (!is_chat_ && !row.ids.empty()) {
      asked.request.prompt_ids = std::move(row.ids);
    } else {
      refuse_other_api(row);
      split_off_reply(row);
      if (std::ranges::none_of(row.messages,
                               [](const Message& m) { return m.role != "system" && !says_nothing(m); }))
        return std::nullopt;
      if (type_ != DataType::file && !row.reply && !row.output_tokens) return std::nullopt;
      if (is_chat_) {
        asked.request.messages = std::move(row.messages);
      } else {
        write_prompt(row, asked.request);
      }
      asked.request.media = std::move(row.media);
    }
    asked.request.fields = std::move(row.fields);
    asked.request.constraint = std::move(row.schema);
    asked.request.sample = std::move(row.sample);
    asked.reply = std::move(row.reply);
    if (asked.reply && !row.reasoning.empty()) asked.reply->insert(0, row.reasoning + '\n');
    asked.output_tokens = row.output_tokens;
    return asked;
  }

 private:
  void refuse_other_api(const Row& row) const {
    if (row.kind == Row::Kind::token_ids) {
      throw Error{"this row holds token ids, which only the completion API takes, with no chat template",
                  "add --api.type completion"};
    }
    if (is_chat_) return;
    if (!row.media.empty())
      throw Error{"this row holds media, which need the chat API", "add --api.type chat"};
    if (row.kind == Row::Kind::messages && type_ == DataType::file) {
      throw Error{"this row holds chat messages, and this api.type takes one text",
                  "add --api.type chat, or render them with --data.use_chat_template true"};
    }
  }

  void split_off_reply(Row& row) const {
    if (row.kind == Row::Kind::prompt || row.is_whole_request || row.messages.empty()) return;
    const bool is_prepared_chat = row.kind == Row::Kind::messages && type_ == DataType::file;
    if (is_prepared_chat || (!is_chat_ && type_ == DataType::infinity_instruct)) {
      if (is_reply(row.messages.back())) take_last_as_reply(row);
    } else if (is_chat_) {
      end_chat_on_question(row);
    } else {
      keep_first_turn(row);
    }
  }

  void write_prompt(const Row& row, Request& request) const {
    const std::string_view between = type_ == DataType::infinity_instruct ? "\n" : "\n\n";
    bool is_leading = true;
    for (const Message& message : row.messages) {
      if (&message != &row.messages.front()) request.prompt += between;
      if (!is_system(message) && std::exchange(is_leading, false))
        request.sharing.system_bytes = request.prompt.size();
      request.prompt += text_of(message);
    }
  }

  DataType type_;
  ApiType api_;
  bool is_chat_;
};

// An article without text or highlights is left out, as a conversation without a reply is.
Row read_article(const json::Value& value) {
  if (!value.find("article")) throw BadRow{R"(it has no column "article": )" + excerpt(value.json(), 200)};
  Row row;
  row.messages.push_back({"user", value["article"].text});
  if (!value["highlights"].text.empty()) row.reply = value["highlights"].text;
  row.used = {R"(prompt from "article")", R"(reply from "highlights")"};
  return row;
}

}  // namespace

DataSource make_dataset_data(const DataInputs& inputs) {
  const DataPlan& data = inputs.plan.data;
  RowSourcePlan source;
  source.name = data.dataset.path.empty() ? share_gpt_source : data.dataset.path;
  if (data.type == DataType::cnn_dailymail) source.read = read_article;
  if (data.type == DataType::cnn_dailymail && data.dataset.path.empty()) {
    source.name = "hf://datasets/abisee/cnn_dailymail";
    source.files =
        input::list_hub_files({.name = "abisee/cnn_dailymail", .config = "3.0.0", .split = "train"});
  } else {
    source.files = list_dataset_files(data.dataset, source.name);
  }
  source.columns = data.dataset.columns;
  if (const auto& output = inputs.plan.api.structured_output; output && data.type == DataType::file)
    source.schema_column = output->schema_column;
  if (data.scored) source.rows_a_pass = data.scored->rows;
  source.rule = DatasetRule{inputs.plan};
  source.rule_needs = data.type == DataType::file ? "a prompt" : "a prompt and a reply";
  return make_row_source(inputs, std::move(source));
}

}  // namespace inferometer::workload
