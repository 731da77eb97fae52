#include <xxhash.h>

#include <cmath>
#include <map>

#include "base/number.hpp"
#include "base/text.hpp"
#include "sim/server/refusal.hpp"
#include "sim/server/requests/fields.hpp"
#include "sim/server/requests/request.hpp"

namespace inferometer::sim {
namespace {

constexpr double audio_tokens_per_second = 50;  // As Whisper's encoder has.
constexpr double max_clip_seconds = 4 * 3600;

using Form = std::map<std::string_view, std::string_view>;

// The first line gives the boundary.
Form parse_form(std::string_view body) {
  const auto malformed = [] { return Refusal{400, "The body is not multipart/form-data."}; };
  const std::size_t first_end = body.find("\r\n");
  if (!body.starts_with("--") || first_end == npos) throw malformed();
  const std::string delimiter = "\r\n" + std::string{body.substr(0, first_end)};
  Form form;
  for (body.remove_prefix(first_end); !body.starts_with("--");) {
    constexpr std::string_view mark = "; name=\"";
    const std::string_view part = body.substr(0, body.find(delimiter));
    const std::size_t head_end = part.find("\r\n\r\n");
    const std::size_t named = part.substr(0, head_end).find(mark);
    if (part.size() == body.size() || head_end == npos || named == npos) throw malformed();
    const std::string_view name = part.substr(named + mark.size());
    form[name.substr(0, name.find('"'))] = part.substr(head_end + 4);
    body.remove_prefix(part.size() + delimiter.size());
  }
  return form;
}

bool form_flag(Form& form, std::string_view name) {
  const std::string value = lower_case(form[name]);
  if (!value.empty() && value != "true" && value != "false") refuse_type(name, "true or false");
  return value == "true";
}

double wav_seconds(std::string_view file) {
  constexpr std::size_t byte_rate_at = 28;
  const std::size_t data = file.find("data", byte_rate_at + 8);
  if (data == npos || !file.starts_with("RIFF") || file.substr(8, 8) != "WAVEfmt ")
    refuse_type("file", "a WAV file");
  double byte_rate = 0;
  for (std::size_t i = 4; i > 0; --i)
    byte_rate = 256 * byte_rate + static_cast<unsigned char>(file[byte_rate_at + i - 1]);
  const double bytes = static_cast<double>(file.size() - data) - 8;
  if (bytes <= 0 || bytes > byte_rate * max_clip_seconds) refuse_type("file", "a clip of up to 4 hours");
  return bytes / byte_rate;
}

}  // namespace

GenerationRequest parse_transcription(std::string_view body) {
  Form form = parse_form(body);
  GenerationRequest request{.prompt_field = "file"};
  if (form.contains("model")) request.model = form["model"];
  if (!form.contains("file")) refuse("file", "is required");
  if (form.contains("response_format") && form["response_format"] != "json")
    refuse("response_format", "is not json, the only one that the simulator supports");
  if (form.contains("max_completion_tokens")) {
    request.limits.max_tokens = parse_number<std::int32_t>(form["max_completion_tokens"]);
    if (request.limits.max_tokens < 1) refuse_type("max_completion_tokens", "a whole number of at least 1");
  }
  ReplyOptions& options = request.options;
  options.stream = form_flag(form, "stream");
  options.include_usage = form_flag(form, "stream_include_usage");
  options.continuous_usage = form_flag(form, "stream_continuous_usage_stats") && options.include_usage;
  if (options.include_usage && !options.stream) refuse("stream_include_usage", "needs `stream` to be true");

  const std::string_view file = form["file"];
  options.audio_seconds = wav_seconds(file);
  request.seed = static_cast<std::int64_t>(XXH3_64bits(file.data(), file.size()));
  const auto tokens = static_cast<std::size_t>(std::ceil(options.audio_seconds * audio_tokens_per_second));
  request.prompts.push_back({.token_ids = std::vector<TokenId>(tokens), .has_media = true});
  return request;
}

}  // namespace inferometer::sim
