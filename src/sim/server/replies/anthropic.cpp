#include <fmt/core.h>

#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

void append_event(std::string& out, std::string_view type, std::string_view fields = {}) {
  out.append("event: ").append(type).append("\ndata: {\"type\":\"").append(type);
  out.append(fields.empty() ? "\"" : "\",").append(fields).append("}\n\n");
}

class MessagesWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    out += message(block(choices.front().text), stop_reason(), job().output_tokens);
  }

  void append_delta(std::string& out, const Delta& delta) override {
    if (delta.first) {
      append_event(out, "message_start", R"("message":)" + message("", "null", 0));
      append_event(out, "content_block_start", R"("index":0,"content_block":)" + block(""));
      append_event(out, "ping");
    }
    const std::string kind =
        context().tool().empty() ? R"("text_delta","text":)" : R"("input_json_delta","partial_json":)";
    append_event(out, "content_block_delta",
                 R"("index":0,"delta":{"type":)" + kind + json_string(delta.text) + '}');
    if (delta.last) append_event(out, "content_block_stop", R"("index":0)");
  }

  void append_end(std::string& out) override {
    append_event(out, "message_delta",
                 fmt::format(R"("delta":{{"stop_reason":{},"stop_sequence":{}}},"usage":{})", stop_reason(),
                             context().matched_stop(), usage(job().output_tokens)));
    append_event(out, "message_stop");
  }

  void append_error(std::string& out, const Refusal& error) override {
    out += "event: error\ndata: " + error.json(Api::messages) + "\n\n";
  }

 private:
  std::string block(std::string_view text) const {
    if (context().tool().empty()) return R"({"type":"text","text":)" + json_string(text) + '}';
    // Here the arguments are not in a string, so those that were cut short cannot be given.
    return fmt::format(R"({{"type":"tool_use","id":"{}","name":{},"input":{}}})", context().call_id("toolu"),
                       json_string(context().tool()),
                       text.empty() || context().hit_limit() || context().met_stop() ? "{}" : text);
  }

  std::string_view stop_reason() const {
    if (context().hit_limit()) return R"("max_tokens")";
    if (context().met_stop()) return R"("stop_sequence")";
    return context().tool().empty() ? R"("end_turn")" : R"("tool_use")";
  }

  std::string message(std::string_view blocks, std::string_view reason, std::int64_t tokens) const {
    return fmt::format(R"({{"id":"{}","type":"message","role":"assistant","model":{},"content":[{}],)"
                       R"("stop_reason":{},"stop_sequence":{},"usage":{}}})",
                       context().id, json_string(context().model), blocks, reason,
                       reason == "null" ? "null" : context().matched_stop(), usage(tokens));
  }

  // Here the input excludes what came from the cache.
  std::string usage(std::int64_t tokens) const {
    const auto cached = job().cached_tokens;
    return fmt::format(
        R"({{"input_tokens":{},{}"output_tokens":{}}})",
        context().reported(job().prompt_tokens - cached.value_or(0)),
        cached ? fmt::format(R"("cache_read_input_tokens":{},)", context().reported(*cached)) : "",
        context().reported(tokens));
  }
};

}  // namespace

std::unique_ptr<ReplyWriter> messages_writer(ReplyContext context) {
  return std::make_unique<MessagesWriter>(std::move(context));
}

}  // namespace inferometer::sim
