#include <algorithm>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/body_fields.hpp"

// The rerank API of Jina and Cohere, as vLLM, SGLang and llama.cpp serve it.
namespace inferometer::wire {
namespace {

// Where each word starts, with its space; or each character, in a text that has too few words.
std::vector<std::size_t> cutting_points(std::string_view text) {
  const bool has_words = std::ranges::count(trim(text), ' ') > 0;
  std::vector<std::size_t> points;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_word = i > 0 && text[i] == ' ' && text[i - 1] != ' ' && !trim(text.substr(i)).empty();
    if (i == 0 || (has_words ? starts_word : !is_utf8_continuation(text[i]))) points.push_back(i);
  }
  return points;
}

// The model reads the query with each document in turn, so each such pair is as long as the prompt. Documents
// start at different words of the prompt's second half, or a prefix cache would serve all but the first.
void write_rerank_prompt(const Request& request, BodyFields& body) {
  if (!request.prompt_ids.empty() || !request.messages.empty())
    throw Error{"a prompt is token ids or a conversation, but api.type rerank takes one text",
                "use prompts of text"};
  const std::string_view text = request.prompt;
  const std::vector<std::size_t> points = cutting_points(text);
  if (points.size() < 2)
    throw Error{"a prompt is too short for a query and a document", "ask for longer ones with --input-len"};
  const auto starts = std::span{points}.subspan(points.size() / 2);
  body.add_text("query", text.substr(0, starts.front()));
  std::vector<std::string> documents(static_cast<std::size_t>(body.api().documents));
  for (std::size_t i = 0; i < documents.size(); ++i) {
    const std::size_t start = starts[i * starts.size() / documents.size()];
    documents[i] = trim(std::string{text.substr(start)}.append(text, starts.front(), start - starts.front()));
  }
  body.add("documents", [&](std::string& out) { append_list(out, documents, append_json_string); });
}

// SGLang sends a bare list, and counts each pair's tokens in its result.
void read_rerank_reply(const json::View& json, Event& event) {
  const json::View results = json.is_array() ? json : json["results"];
  std::int64_t scored = 0;
  std::int64_t counted = 0;
  std::int64_t tokens = 0;
  results.for_each([&](const json::View& result) {
    scored += result["relevance_score"] || result["score"] ? 1 : 0;
    if (const auto count = result["meta_info"]["prompt_tokens"].count()) {
      ++counted;
      tokens += *count;
    }
  });
  event.recognized = scored > 0 && scored == results.size();
  const json::View usage = json["usage"];
  event.usage.prompt_tokens =
      (usage["prompt_tokens"] ? usage["prompt_tokens"] : usage["total_tokens"]).count();
  if (!usage && event.recognized && counted == scored) event.usage.prompt_tokens = tokens;
}

}  // namespace

const Api rerank_api{
    .type = ApiType::rerank, .write_prompt = write_rerank_prompt, .read_event = read_rerank_reply};

}  // namespace inferometer::wire
