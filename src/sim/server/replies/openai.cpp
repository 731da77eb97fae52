#include <fmt/core.h>

#include <cmath>

#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

// Where a choice keeps its text.
struct Spelling {
  std::string_view object, before_text, after_text;
};

struct OpenAiFormat {
  Spelling whole, chunk;
  std::string_view opening;  // Sent before a choice's first token; empty for none.
  std::string_view without_usage;
};

constexpr OpenAiFormat completions{.whole = {"text_completion", R"("text":)", ""},
                                   .chunk = {"text_completion", R"("text":)", ""},
                                   .without_usage = R"(,"usage":null)"};

constexpr OpenAiFormat chat{
    .whole = {"chat.completion", R"("message":{"role":"assistant","content":)", "}"},
    .chunk = {"chat.completion.chunk", R"("delta":{"content":)", "}"},
    .opening = R"("delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null})"};

constexpr OpenAiFormat transcription{.chunk = {"transcription.chunk", R"("delta":{"content":)", "}"}};

class OpenAiWriter : public ReplyWriter {
 public:
  OpenAiWriter(const OpenAiFormat& format, ReplyContext about)
      : ReplyWriter{std::move(about)},
        format_{format},
        spelling_{job().options.stream ? format.chunk : format.whole},
        head_{fmt::format(R"({}{{"id":"{}","object":"{}","created":{},"model":{},"choices":[)",
                          job().options.stream ? "data: " : "", context().id, spelling_.object,
                          context().created, json_string(context().model))} {}

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    out += head_;
    for (const Delta& choice : choices) {
      if (choice.choice > 0) out += ',';
      append_choice(out, choice);
    }
    append_totals(out);
  }

  void append_delta(std::string& out, const Delta& delta) override {
    if (delta.first && !format_.opening.empty()) {
      append_index(out += head_, delta);
      end_event(out += format_.opening, delta, 0);
    }
    append_choice(out += head_, delta);
    end_event(out, delta, delta.total);
  }

  void append_end(std::string& out) override {
    if (!job().options.include_usage) return;
    append_totals(out += head_);
    out += "\n\n";
  }

  bool ends_with_done() const override { return true; }

 private:
  static void append_index(std::string& out, const Delta& delta) {
    append_integer(out += R"({"index":)", static_cast<std::int64_t>(delta.choice));
    out += ',';
  }

  void append_call(std::string& out, const Delta& delta) const {
    out += job().options.stream ? R"("delta":{"tool_calls":[{"index":0,)"
                                : R"("message":{"role":"assistant","content":null,"tool_calls":[{)";
    out += delta.first ? fmt::format(R"("id":"{}","type":"function","function":{{"name":{},)",
                                     context().call_id("call", delta.choice),
                                     json_string(job().choices[delta.choice].tool))
                       : R"("function":{)";
    append_json_string(out += R"("arguments":)", delta.text);
    out += "}}]}";
  }

  void append_choice(std::string& out, const Delta& delta) const {
    append_index(out, delta);
    if (job().choices[delta.choice].tool.empty()) {
      append_json_string(out += spelling_.before_text, delta.text);
      out += spelling_.after_text;
    } else {
      append_call(out, delta);
    }
    out += R"(,"logprobs":null,"finish_reason":)";
    if (delta.last) {
      append_json_string(out, job().choices[delta.choice].finish_reason);
      out.append(R"(,"stop_reason":)").append(context().matched_stop(delta.choice)) += '}';
    } else {
      out += "null}";
    }
  }

  void end_event(std::string& out, const Delta& delta, std::int64_t tokens) const {
    out += ']';
    if (job().options.continuous_usage) {
      open_usage(out, job().choices[delta.choice].prompt_tokens, tokens);
      out += '}';
    } else {
      out += format_.without_usage;
    }
    out += "}\n\n";
  }

  void append_totals(std::string& out) const {
    open_usage(out += ']', job().prompt_tokens, job().output_tokens);
    if (const auto cached = job().cached_tokens) {
      out += fmt::format(R"(,"prompt_tokens_details":{{"cached_tokens":{}}})", context().reported(*cached));
    }
    out.append("}").append(handover_field(job())) += '}';
  }

  void open_usage(std::string& out, std::int64_t prompt, std::int64_t output) const {
    append_integer(out += R"(,"usage":{"prompt_tokens":)", context().reported(prompt));
    append_integer(out += R"(,"total_tokens":)", context().reported(prompt + output));
    append_integer(out += R"(,"completion_tokens":)", context().reported(output));
  }

  const OpenAiFormat& format_;
  const Spelling& spelling_;
  std::string head_;  // Built once, as every event starts with it.
};

// vLLM's form: a stream is like a chat's, and a whole reply counts seconds in place of tokens.
class TranscriptionWriter final : public OpenAiWriter {
 public:
  explicit TranscriptionWriter(ReplyContext about) : OpenAiWriter{transcription, std::move(about)} {}

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    out += fmt::format(R"({{"text":{},"usage":{{"type":"duration","seconds":{:.0f}}}}})",
                       json_string(choices.front().text), std::ceil(job().options.audio_seconds));
  }
};

}  // namespace

std::unique_ptr<ReplyWriter> completions_writer(ReplyContext context) {
  return std::make_unique<OpenAiWriter>(completions, std::move(context));
}

std::unique_ptr<ReplyWriter> chat_writer(ReplyContext context) {
  return std::make_unique<OpenAiWriter>(chat, std::move(context));
}

std::unique_ptr<ReplyWriter> transcriptions_writer(ReplyContext context) {
  return std::make_unique<TranscriptionWriter>(std::move(context));
}

}  // namespace inferometer::sim
