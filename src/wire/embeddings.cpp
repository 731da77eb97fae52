#include <algorithm>

#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/body_fields.hpp"

namespace inferometer::wire {
namespace {

void write_embeddings_prompt(const Request& request, BodyFields& body) {
  // A batch file's row may have several texts to embed.
  if (std::ranges::count(request.fields, "input", &JsonField::key) == 0)
    body.add_prompt(request, "input", "input");
}

void read_embeddings_reply(const json::View& json, Event& event) {
  json["data"].for_each(
      [&](const json::View& item) { event.recognized = event.recognized || item["embedding"]; });
  // vLLM adds "completion_tokens": 0, which measures nothing.
  event.usage.prompt_tokens = json["usage"]["prompt_tokens"].count();
  event.usage.cached_tokens = json["usage"]["prompt_tokens_details"]["cached_tokens"].count();
}

}  // namespace

const Api embeddings_api{.type = ApiType::embeddings,
                         .write_prompt = write_embeddings_prompt,
                         .read_event = read_embeddings_reply};

}  // namespace inferometer::wire
