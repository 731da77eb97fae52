#include <fmt/format.h>

#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

// vLLM's /inference/v1/generate, which takes ids and gives ids.
class TokenIdsWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    append_body(out, choices, true);
  }

  void append_delta(std::string& out, const Delta& delta) override {
    append_body(out += "data: ", {&delta, 1}, job().options.continuous_usage);
    out += "\n\n";
  }

  void append_end(std::string& out) override {
    if (!job().options.include_usage) return;
    append_body(out += "data: ", {}, true);
    out += "\n\n";
  }

  bool ends_with_done() const override { return true; }

 private:
  void append_body(std::string& out, std::span<const Delta> choices, bool with_usage) const {
    out += fmt::format(R"({{"request_id":"{}","model":{},"choices":[)", context().id,
                       json_string(context().model));
    for (const Delta& delta : choices) {
      out += fmt::format(R"({}{{"index":{},"token_ids":[{}],"logprobs":null,"finish_reason":{}}})",
                         &delta == choices.data() ? "" : ",", delta.choice, fmt::join(delta.ids, ","),
                         delta.last ? json_string(job().choices[delta.choice].finish_reason) : "null");
    }
    const std::int64_t output = choices.size() == 1 ? choices.front().total : job().output_tokens;
    out += fmt::format(R"(],"usage":{}{}}})", with_usage ? usage(output) : "null", handover_field(job()));
  }

  std::string usage(std::int64_t output) const {
    const ReplyContext& about = context();
    const auto cached = job().cached_tokens;
    return fmt::format(
        R"({{"prompt_tokens":{},"total_tokens":{},"completion_tokens":{},"prompt_tokens_details":{}}})",
        about.reported(job().prompt_tokens), about.reported(job().prompt_tokens + output),
        about.reported(output),
        cached ? fmt::format(R"({{"cached_tokens":{}}})", about.reported(*cached)) : "null");
  }
};

}  // namespace

std::unique_ptr<ReplyWriter> token_ids_writer(ReplyContext context) {
  return std::make_unique<TokenIdsWriter>(std::move(context));
}

}  // namespace inferometer::sim
