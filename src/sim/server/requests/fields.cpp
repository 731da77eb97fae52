#include "sim/server/requests/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "sim/server/refusal.hpp"

namespace inferometer::sim {
namespace {

bool is_empty(Json value) {
  static constexpr std::array<std::string_view, 4> empty{"false", R"("")", "[]", "{}"};
  return std::ranges::find(empty, simdjson::minify(value)) != empty.end();
}

template <int Number>
bool equals(Json value) {
  return value.is_number() && value.get_double().value() == Number;
}

bool is_disabled(Json value) { return Fields{value, "thinking"}.text("type") == "disabled"; }

bool names_no_logprobs(Json value) { return simdjson::minify(value).find("logprobs") == std::string::npos; }

struct Unsupported {
  std::string_view name;
  bool (*is_harmless)(Json) = is_empty;
};

constexpr auto unsupported = std::to_array<Unsupported>({
    {"allowed_token_ids"},
    {"background"},
    {"bad_words"},
    {"best_of", equals<1>},
    {"chat_template"},
    {"continue_final_message"},
    {"conversation"},
    {"documents"},
    {"echo"},
    {"functions"},
    {"guided_whitespace_pattern"},
    {"include", names_no_logprobs},
    {"input_embeds"},
    {"logit_bias"},
    {"logprobs"},
    {"previous_response_id"},
    {"prompt_embeds"},
    {"prompt_logprobs"},
    {"return_logprob"},
    {"return_token_ids"},
    {"stop_token_ids"},
    {"suffix"},
    {"thinking", is_disabled},
    {"top_logprobs", equals<0>},
    {"truncate_prompt_tokens", equals<-1>},  // It would cut only a prompt that is refused here.
    {"use_beam_search"},
});

}  // namespace

void refuse(std::string_view name, std::string_view problem) {
  throw Refusal{400, fmt::format("`{}` {}.", name, problem), std::string{name}};
}

void refuse_type(std::string_view name, std::string_view expected) {
  refuse(name, fmt::format("must be {}", expected));
}

std::optional<Json> Fields::find(std::string_view name) const {
  std::optional<Json> found;
  for (const auto [key, value] : object_) {
    if (key == name) found = value.is_null() ? std::nullopt : std::optional{value};
  }
  return found;
}

Json Fields::require(std::string_view name) const {
  const auto value = find(name);
  if (!value) refuse(name, "is required");
  return *value;
}

std::string_view Fields::text(std::string_view name) const {
  return as<std::string_view>(require(name), name, "a string");
}

std::string_view Fields::text(std::string_view name, std::string_view fallback) const {
  return find(name) ? text(name) : fallback;
}

bool Fields::flag(std::string_view name, bool fallback) const {
  const auto value = find(name);
  return value ? as<bool>(*value, name, "true or false") : fallback;
}

std::optional<std::int64_t> Fields::count(std::string_view name, std::int64_t min) const {
  const auto value = find(name);
  if (!value) return std::nullopt;
  const auto number = as<double>(*value, name, "a whole number");
  if (number != std::floor(number) || number > 1e15) refuse_type(name, "a whole number up to 10^15");
  if (number < static_cast<double>(min)) refuse_type(name, fmt::format("at least {}, got {}", min, number));
  return static_cast<std::int64_t>(number);
}

Fields parse_fields(simdjson::dom::parser& parser, std::string_view body) {
  Json root;
  if (const auto error = body.empty() ? simdjson::EMPTY : parser.parse(body.data(), body.size()).get(root)) {
    if (error == simdjson::NUMBER_ERROR) {
      throw Refusal{400,
                    "The body has a number that is malformed or beyond 64 bits. A schema with such a number "
                    "can be sent as a string."};
    }
    throw Refusal{400, fmt::format("The body is not valid JSON: {}", simdjson::error_message(error))};
  }
  return {root, "body"};
}

void refuse_unsupported(const Fields& fields) {
  for (const auto [key, value] : fields.all()) {
    const auto* field = std::ranges::find(unsupported, key, &Unsupported::name);
    if (field != unsupported.end() && !value.is_null() && !field->is_harmless(value)) {
      refuse(key, fmt::format("is {}, which the simulator does not support",
                              excerpt(simdjson::minify(value), 60)));
    }
  }
}

}  // namespace inferometer::sim
