#include <fmt/core.h>

#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

// Each event repeats all the text and ids before it, as SGLang does by default.
class SglangWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    append_state(out, choices.front());
  }

  void append_delta(std::string& out, const Delta& delta) override {
    append_state(out += "data: ", delta);
    out += "\n\n";
  }

  bool ends_with_done() const override { return true; }

 private:
  void append_state(std::string& out, const Delta& delta) {
    const std::string quoted = json_string(delta.text);
    escaped_text_.append(quoted, 1, quoted.size() - 2);
    for (const TokenId id : delta.ids) append_integer(ids_ += ids_.empty() ? "" : ",", id);
    out += fmt::format(R"({{"text":"{}","output_ids":[{}],"meta_info":{{"id":"{}","finish_reason":{},)"
                       R"("prompt_tokens":{},"completion_tokens":{},"cached_tokens":{}}}}})",
                       escaped_text_, ids_, context().id, delta.last ? finish_reason() : "null",
                       context().reported(job().prompt_tokens), context().reported(delta.total),
                       context().reported(job().cached_tokens.value_or(0)));
  }

  std::string finish_reason() const {
    return context().hit_limit() ? fmt::format(R"({{"type":"length","length":{}}})", job().output_tokens)
                                 : fmt::format(R"({{"type":"stop","matched":{}}})", context().matched_stop());
  }

  std::string escaped_text_, ids_;
};

}  // namespace

std::unique_ptr<ReplyWriter> sglang_writer(ReplyContext context) {
  return std::make_unique<SglangWriter>(std::move(context));
}

}  // namespace inferometer::sim
