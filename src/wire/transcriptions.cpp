#include <fmt/core.h>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/body_fields.hpp"
#include "wire/json_fields.hpp"
#include "wire/openai.hpp"

// OpenAI's transcriptions, whose request is a form with a file. vLLM and SGLang stream as chat does.
namespace inferometer::wire {
namespace {

// All requests share one head, so the boundary is fixed, and long enough to be in no clip.
constexpr std::string_view form_type =
    "multipart/form-data; boundary=inferometer-5c1f0e7a9b3d48f2a6c4e81d7b09f3a5";
constexpr std::string_view form_boundary = form_type.substr(form_type.find('=') + 1);

const ContentPart& clip_of(const Request& request) {
  std::vector<const ContentPart*> media;
  for (const Message& message : request.messages) {
    for (const ContentPart& part : message.parts) {
      if (part.media) media.push_back(&part);
    }
  }
  if (media.size() == 1 && media[0]->media == MediaKind::audio && !media[0]->mime_type.empty())
    return *media[0];
  throw Error{"api.type transcriptions takes one audio clip a request, and no link or other media",
              "give each row one clip, or leave the dataset out"};
}

void write_transcription_prompt(const Request& request, BodyFields& body) {
  body.add_text("file", url_of(clip_of(request)));
  if (!body.api().streaming) return;
  body.add_json("stream_include_usage", "true");
  body.add_json("stream_continuous_usage_stats", "true");
}

// No server takes a salt here, and caches go by the decoded sound. So it becomes the lowest bits of the first
// 64 samples, if the file is a WAV of 16-bit PCM.
void salt_clip(std::string& file, std::string_view salt) {
  using namespace std::string_view_literals;
  constexpr std::size_t format_at = 20;
  constexpr std::size_t bits_at = 34;
  const std::size_t data = file.find("data", bits_at);
  if (data == npos || !file.starts_with("RIFF") || file.substr(format_at, 2) != "\1\0"sv ||
      file[bits_at] != 16)
    return;
  std::uint64_t bits = Rng{0}.fork(salt).next();
  for (std::size_t at = data + 8; bits != 0 && at < file.size(); at += 2, bits >>= 1U)
    file[at] = static_cast<char>(static_cast<unsigned char>(file[at]) ^ (bits & 1U));
}

void append_form_part(std::string& form, std::string_view name, std::string_view more,
                      std::string_view content) {
  if (name.find_first_of("\"\r\n") != npos)
    throw Error{fmt::format("a form cannot have a field named \"{}\"", printable(name))};
  form +=
      fmt::format("--{}\r\nContent-Disposition: form-data; name=\"{}\"{}\r\n\r\n", form_boundary, name, more);
  form.append(content).append("\r\n");
}

void append_form_file(std::string& form, std::string_view data_url, const json::Value& salt) {
  data_url.remove_prefix(data_url.find(':') + 1);
  const std::string_view type = data_url.substr(0, data_url.find(';'));
  std::optional<std::string> file = decode_base64(data_url.substr(data_url.find(',') + 1));
  if (!file) throw Error{"a request's audio is not base64"};
  if (salt.is_set()) salt_clip(*file, salt.text);
  const std::string_view ending = type == "audio/mpeg" ? "mp3" : type.substr(type.find('/') + 1);
  append_form_part(form, "file", fmt::format("; filename=\"audio.{}\"\r\nContent-Type: {}", ending, type),
                   *file);
}

// A list is a field that repeats, and an object goes as its JSON.
std::string encode_form(const std::string& json) {
  const json::Value fields = parse_field({"body", json});
  if (const json::Value& format = fields["response_format"];
      format.is_set() && !format.text.ends_with("json")) {
    throw Error{
        fmt::format("api.type transcriptions cannot read replies of the response_format {}", format.json()),
        "use json or verbose_json"};
  }
  std::string form;
  append_form_file(form, fields["file"].text, fields["cache_salt"]);
  for (const json::Value& field : fields.children) {
    if (field.key == "file" || field.key == "cache_salt" || !field.is_set()) continue;
    for (const json::Value& value : field.is_list() ? std::span{field.children} : std::span{&field, 1})
      append_form_part(form, field.key, "", value.is_text() ? value.text : value.compact());
  }
  form += fmt::format("--{}--\r\n", form_boundary);
  return form;
}

void read_transcription_event(const json::View& json, Event& event) {
  const std::string_view type = json["type"].text();
  if (type == "transcript.text.delta") {
    event.add_answer(json["delta"].text());
  } else if (json["text"].is_text() && (type.empty() || type == "transcript.text.done")) {
    if (event.text.empty()) event.add_answer(json["text"].text());
    event.is_last = true;
    read_usage(json["usage"], event);  // One in seconds has no counts.
  } else {
    read_openai_event(json, event);
    return;
  }
  event.recognized = true;
}

}  // namespace

const Api transcriptions_api{.type = ApiType::transcriptions,
                             .write_prompt = write_transcription_prompt,
                             .read_event = read_transcription_event,
                             .ends_with_done = true,
                             .needs_text = true,
                             .content_type = form_type,
                             .encode = encode_form};

}  // namespace inferometer::wire
