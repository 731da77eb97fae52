#include "sim/request.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "sim/content.hpp"
#include "sim/refusal.hpp"

namespace inferometer::sim {
namespace {

using Json = simdjson::dom::element;
using Array = simdjson::dom::array;
using Object = simdjson::dom::object;

[[noreturn]] void refuse(std::string_view name, std::string_view problem) {
  throw Refusal{400, fmt::format("`{}` {}.", name, problem), std::string{name}};
}

template <class T>
T as(Json value, std::string_view name, std::string_view expected) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS) refuse(name, fmt::format("must be {}", expected));
  return result;
}

// An object's fields. Null counts as absent and the last of a repeated name wins, as in Python.
class Fields {
 public:
  Fields(Json value, std::string_view name) : object_{as<Object>(value, name, "a JSON object")} {}

  Object all() const { return object_; }

  std::optional<Json> find(std::string_view name) const {
    std::optional<Json> found;
    for (const auto [key, value] : object_) {
      if (key == name) found = value.is_null() ? std::nullopt : std::optional{value};
    }
    return found;
  }

  Json require(std::string_view name) const {
    const auto value = find(name);
    if (!value) refuse(name, "is required");
    return *value;
  }

  std::string_view text(std::string_view name) const {
    return as<std::string_view>(require(name), name, "a string");
  }

  bool flag(std::string_view name, bool fallback = false) const {
    const auto value = find(name);
    return value ? as<bool>(*value, name, "true or false") : fallback;
  }

  std::optional<std::int64_t> count(std::string_view name, std::int64_t min) const {
    const auto value = find(name);
    if (!value) return std::nullopt;
    const auto number = as<double>(*value, name, "a whole number");
    if (number != std::floor(number) || number > 1e15) refuse(name, "must be a whole number up to 10^15");
    if (number < static_cast<double>(min))
      refuse(name, fmt::format("must be at least {}, got {}", min, number));
    return static_cast<std::int64_t>(number);
  }

 private:
  Object object_;
};

bool is_empty(Json value) {
  static constexpr std::array<std::string_view, 4> empty{"false", R"("")", "[]", "{}"};
  return std::ranges::find(empty, simdjson::minify(value)) != empty.end();
}

bool is_one(Json value) { return value.is_number() && value.get_double().value() == 1; }

bool is_plain_text_format(Json value) { return Fields{value, "response_format"}.text("type") == "text"; }

bool leaves_tools_optional(Json value) {
  const std::string json = simdjson::minify(value);
  return json == R"("auto")" || json == R"("none")";
}

bool never_stops_a_reply(Json value) {
  if (value.is_string()) return !may_occur_in_a_reply(value.get_string().value());
  constexpr std::string_view expected = "a string or a list of strings";
  bool may_stop = false;
  for (const Json item : as<Array>(value, "stop", expected)) {
    if (may_occur_in_a_reply(as<std::string_view>(item, "stop", expected))) may_stop = true;
  }
  return !may_stop;
}

// Fields that change a real server's reply in a way that the simulator does not imitate.
struct Unsupported {
  std::string_view name;
  bool (*is_harmless)(Json) = is_empty;
};

constexpr auto unsupported = std::to_array<Unsupported>({
    {"allowed_token_ids"},
    {"bad_words"},
    {"best_of", is_one},
    {"chat_template"},
    {"continue_final_message"},
    {"documents"},
    {"echo"},
    {"guided_choice"},
    {"guided_grammar"},
    {"guided_json"},
    {"guided_regex"},
    {"logit_bias"},
    {"logprobs"},
    {"n", is_one},
    {"prompt_embeds"},
    {"prompt_logprobs"},
    {"response_format", is_plain_text_format},
    {"return_token_ids"},
    {"stop", never_stops_a_reply},
    {"stop_token_ids"},
    {"structured_outputs"},
    {"suffix"},
    {"tool_choice", leaves_tools_optional},
    {"truncate_prompt_tokens"},
    {"use_beam_search"},
});

void refuse_unsupported(const Fields& fields) {
  for (const auto [key, value] : fields.all()) {
    const auto* field = std::ranges::find(unsupported, key, &Unsupported::name);
    if (field != unsupported.end() && !value.is_null() && !field->is_harmless(value)) {
      refuse(key, fmt::format("is {}, which the simulator does not support",
                              excerpt(simdjson::minify(value), 60)));
    }
  }
}

void read_prompt(Json prompt, GenerationRequest& request) {
  constexpr std::string_view expected = "a string or a list of token ids";
  if (Array batch;
      prompt.get(batch) == simdjson::SUCCESS && batch.size() > 0 && !(*batch.begin()).is_number()) {
    if (batch.size() > 1) refuse("prompt", "holds several prompts, which the simulator does not support");
    prompt = *batch.begin();
  }
  if (prompt.is_string()) {
    request.texts.emplace_back(prompt.get_string().value());
    return;
  }
  for (const Json item : as<Array>(prompt, "prompt", expected)) {
    const auto id = as<std::uint64_t>(item, "prompt", expected);
    if (id > std::numeric_limits<TokenId>::max()) refuse("prompt", fmt::format("must be {}", expected));
    request.token_ids.push_back(static_cast<TokenId>(id));
  }
}

// vLLM joins a message's parts with line ends.
std::string content_text(const std::optional<Json>& content) {
  if (!content) return {};
  if (content->is_string()) return std::string{content->get_string().value()};
  std::string text;
  std::string_view separator;
  for (const Json item : as<Array>(*content, "content", "a string or a list of parts")) {
    const Fields part{item, "content[]"};
    if (const std::string_view type = part.text("type"); type != "text") {
      refuse("content", fmt::format("has a part of type {}, which the simulator does not support",
                                    json_string(excerpt(type, 60))));
    }
    text.append(std::exchange(separator, "\n")).append(part.text("text"));
  }
  return text;
}

void append_message(std::string& out, const Fields& message, std::string_view content) {
  out += R"({"role":)";
  append_json_string(out, message.text("role"));
  out += R"(,"content":)";
  append_json_string(out, content);
  for (const auto [key, value] : message.all()) {
    if (key == "role" || key == "content" || value.is_null()) continue;
    out += fmt::format(",{}:{}", json_string(key), simdjson::minify(value));
  }
  out += '}';
}

void read_conversation(const Fields& fields, GenerationRequest& request) {
  Conversation& conversation = request.conversation.emplace();
  for (const Json item : as<Array>(fields.require("messages"), "messages", "a list")) {
    const Fields message{item, "messages[]"};
    conversation.messages += request.texts.empty() ? '[' : ',';
    append_message(conversation.messages, message,
                   request.texts.emplace_back(content_text(message.find("content"))));
  }
  if (request.texts.empty()) refuse("messages", "cannot be empty");
  conversation.messages += ']';
  if (const auto tools = fields.find("tools")) {
    conversation.tools = simdjson::minify(as<Array>(*tools, "tools", "a list"));
  }
  if (const auto variables = fields.find("chat_template_kwargs")) {
    conversation.variables = simdjson::minify(Fields{*variables, "chat_template_kwargs"}.all());
  }
  conversation.add_generation_prompt = fields.flag("add_generation_prompt", true);
}

LengthLimits read_limits(Api api, const Fields& fields) {
  LengthLimits limits{.max_tokens = fields.count("max_completion_tokens", 1),
                      .min_tokens = fields.count("min_tokens", 0).value_or(0),
                      .ignore_eos = fields.flag("ignore_eos")};
  if (!limits.max_tokens) limits.max_tokens = fields.count("max_tokens", 1);
  if (!limits.max_tokens && api == Api::completions) limits.max_tokens = 16;
  return limits;
}

ReplyOptions read_options(const Fields& fields) {
  ReplyOptions options{.stream = fields.flag("stream")};
  if (const auto value = fields.find("stream_options")) {
    const Fields given{*value, "stream_options"};
    if (!options.stream && given.all().size() > 0) refuse("stream_options", "needs `stream` to be true");
    options.include_usage = given.flag("include_usage");
    options.continuous_usage = given.flag("continuous_usage_stats") && options.include_usage;
  }
  return options;
}

}  // namespace

GenerationRequest parse_request(Api api, std::string_view body) {
  // A parser keeps its buffers, which are many times a body's size, so a large body gets its own.
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser own;
  simdjson::dom::parser& parser = body.size() < (std::size_t{1} << 20U) ? kept : own;
  Json root;
  if (const auto error = body.empty() ? simdjson::EMPTY : parser.parse(body.data(), body.size()).get(root)) {
    throw Refusal{400, fmt::format("The body is not valid JSON: {}", simdjson::error_message(error))};
  }
  const Fields fields{root, "body"};
  refuse_unsupported(fields);

  GenerationRequest request{.add_special_tokens = fields.flag("add_special_tokens", api == Api::completions),
                            .limits = read_limits(api, fields),
                            .options = read_options(fields)};
  if (fields.find("model")) request.model = fields.text("model");
  if (const auto seed = fields.find("seed")) request.seed = as<std::int64_t>(*seed, "seed", "a whole number");
  if (api == Api::chat) {
    read_conversation(fields, request);
  } else {
    read_prompt(fields.require("prompt"), request);
  }
  return request;
}

}  // namespace inferometer::sim
