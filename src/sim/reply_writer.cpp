#include "sim/reply_writer.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"

namespace inferometer::sim {
namespace {

// Where a choice keeps its text.
struct Spelling {
  std::string_view object, before_text, after_text;
};

struct OpenAiFormat {
  std::string_view id_prefix;
  Spelling whole, chunk;
  std::string_view opening_choice;  // Sent before the first token; empty for none.
  std::string_view without_usage;
};

constexpr OpenAiFormat completions{.id_prefix = "cmpl",
                                   .whole = {"text_completion", R"("text":)", ""},
                                   .chunk = {"text_completion", R"("text":)", ""},
                                   .without_usage = R"(,"usage":null)"};

constexpr OpenAiFormat chat{
    .id_prefix = "chatcmpl",
    .whole = {"chat.completion", R"("message":{"role":"assistant","content":)", "}"},
    .chunk = {"chat.completion.chunk", R"("delta":{"content":)", "}"},
    .opening_choice =
        R"({"index":0,"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null})"};

const OpenAiFormat& format_of(Api api) { return api == Api::chat ? chat : completions; }

class OpenAiWriter final : public ReplyWriter {
 public:
  OpenAiWriter(const OpenAiFormat& format, const ReplyLabel& label, const Job& job)
      : format_{format},
        spelling_{job.options.stream ? format.chunk : format.whole},
        job_{job},
        head_{fmt::format(R"({}{{"id":"{}","object":"{}","created":{},"model":{},"choices":[)",
                          job.options.stream ? "data: " : "", label.id, spelling_.object, label.created,
                          json_string(label.model))} {}

  void append_token(std::string& out, std::int64_t index, std::string_view text) const override {
    if (index == 0 && !format_.opening_choice.empty()) {
      out.append(head_).append(format_.opening_choice);
      end_event(out, 0, job_.options.continuous_usage);
    }
    const bool last = index + 1 == job_.output_tokens;
    append_choice(out, text, last);
    end_event(out, index + 1, job_.options.continuous_usage);
    if (!last) return;
    if (job_.options.include_usage) {
      out += head_;
      end_event(out, job_.output_tokens, true);
    }
    out += "data: [DONE]\n\n";
  }

  void append_whole(std::string& out, std::string_view text) const override {
    append_choice(out, text, true);
    out += ']';
    append_usage(out, job_.output_tokens);
    out += '}';
  }

 private:
  void append_choice(std::string& out, std::string_view text, bool last) const {
    out.append(head_).append(R"({"index":0,)").append(spelling_.before_text);
    append_json_string(out, text);
    out.append(spelling_.after_text).append(R"(,"logprobs":null,"finish_reason":)");
    if (last) {
      append_json_string(out, job_.finish_reason);
      out += R"(,"stop_reason":null})";
    } else {
      out += "null}";
    }
  }

  void end_event(std::string& out, std::int64_t tokens, bool with_usage) const {
    out += ']';
    if (with_usage) {
      append_usage(out, tokens);
    } else {
      out += format_.without_usage;
    }
    out += "}\n\n";
  }

  void append_usage(std::string& out, std::int64_t tokens) const {
    out += R"(,"usage":{"prompt_tokens":)";
    append_integer(out, job_.prompt_tokens);
    out += R"(,"total_tokens":)";
    append_integer(out, job_.prompt_tokens + tokens);
    out += R"(,"completion_tokens":)";
    append_integer(out, tokens);
    out += '}';
  }

  const OpenAiFormat& format_;
  const Spelling& spelling_;
  Job job_;
  std::string head_;  // Built once, as every event starts with it.
};

}  // namespace

std::string reply_id(Api api, std::uint64_t number) {
  return fmt::format("{}-{:016x}", format_of(api).id_prefix, number);
}

std::unique_ptr<ReplyWriter> make_reply_writer(Api api, const ReplyLabel& label, const Job& job) {
  return std::make_unique<OpenAiWriter>(format_of(api), label, job);
}

}  // namespace inferometer::sim
