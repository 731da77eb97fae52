#include <fmt/core.h>

#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

class ResponsesWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    text_ = choices.front().text;
    out += finished_response();
  }

  void append_delta(std::string& out, const Delta& delta) override {
    if (delta.first) {
      const std::string begun = R"("response":)" + response("in_progress", "", "null");
      append_event(out, "response.created", begun);
      append_event(out, "response.in_progress", begun);
      append_event(out, "response.output_item.added",
                   R"("output_index":0,"item":)" + item("in_progress", ""));
    }
    if (context().tool().empty()) {
      append_text(out, delta);
    } else {
      append_arguments(out, delta);
    }
    if (delta.last)
      append_event(out, "response.output_item.done", R"("output_index":0,"item":)" + item(status(), part()));
  }

  // As from vLLM, also when the status is "incomplete".
  void append_end(std::string& out) override {
    append_event(out, "response.completed", R"("response":)" + finished_response());
  }

  void append_error(std::string& out, const Refusal& error) override {
    append_event(out, "error",
                 R"("code":"server_error","param":null,"message":)" + json_string(error.what()));
  }

 private:
  void append_text(std::string& out, const Delta& delta) {
    if (delta.first) append_event(out, "response.content_part.added", place_ + R"("part":)" + part());
    text_ += delta.text;
    append_event(out, "response.output_text.delta",
                 place_ + R"("logprobs":[],"delta":)" + json_string(delta.text));
    if (!delta.last) return;
    append_event(out, "response.output_text.done", place_ + R"("logprobs":[],"text":)" + json_string(text_));
    append_event(out, "response.content_part.done", place_ + R"("part":)" + part());
  }

  void append_arguments(std::string& out, const Delta& delta) {
    const std::string place = R"("item_id":")" + item_id_ + R"(","output_index":0,)";
    text_ += delta.text;
    append_event(out, "response.function_call_arguments.delta",
                 place + R"("delta":)" + json_string(delta.text));
    if (!delta.last) return;
    append_event(out, "response.function_call_arguments.done",
                 fmt::format(R"({}"name":{},"arguments":{})", place, json_string(context().tool()),
                             json_string(text_)));
  }

  void append_event(std::string& out, std::string_view type, std::string_view fields) {
    out.append("event: ").append(type).append("\ndata: {\"type\":\"").append(type);
    append_integer(out += R"(","sequence_number":)", events_++);
    out.append(",").append(fields).append("}\n\n");
  }

  std::string_view status() const { return context().hit_limit() ? "incomplete" : "completed"; }

  std::string part() const {
    return R"({"type":"output_text","annotations":[],"text":)" + json_string(text_) + '}';
  }

  std::string item(std::string_view state, std::string_view parts) const {
    if (!context().tool().empty()) {
      return fmt::format(
          R"({{"id":"{}","type":"function_call","status":"{}","call_id":"{}","name":{},"arguments":{}}})",
          item_id_, state, context().call_id("call"), json_string(context().tool()), json_string(text_));
    }
    return fmt::format(R"({{"id":"{}","type":"message","role":"assistant","status":"{}","content":[{}]}})",
                       item_id_, state, parts);
  }

  std::string response(std::string_view state, std::string_view items, std::string_view usage) const {
    return fmt::format(
        R"({{"id":"{}","object":"response","created_at":{},"model":{},"status":"{}","error":null,)"
        R"("incomplete_details":{},"output":[{}],"parallel_tool_calls":true,"tool_choice":"auto",)"
        R"("tools":[],"usage":{}}})",
        context().id, context().created, json_string(context().model), state,
        state == "incomplete" ? R"({"reason":"max_output_tokens"})" : "null", items, usage);
  }

  std::string finished_response() const {
    const std::int64_t input = context().reported(job().prompt_tokens);
    const std::int64_t output = context().reported(job().output_tokens);
    return response(
        status(), item(status(), part()),
        fmt::format(
            R"({{"input_tokens":{},"input_tokens_details":{{"cached_tokens":{},"cache_write_tokens":0}},)"
            R"("output_tokens":{},"output_tokens_details":{{"reasoning_tokens":0}},"total_tokens":{}}})",
            input, context().reported(job().cached_tokens.value_or(0)), output, input + output));
  }

  std::string item_id_ =
      (context().tool().empty() ? "msg" : "fc") + context().id.substr(context().id.find('_'));
  std::string place_ = R"("item_id":")" + item_id_ + R"(","output_index":0,"content_index":0,)";
  std::string text_;
  std::int64_t events_ = 0;
};

}  // namespace

std::unique_ptr<ReplyWriter> responses_writer(ReplyContext context) {
  return std::make_unique<ResponsesWriter>(std::move(context));
}

}  // namespace inferometer::sim
