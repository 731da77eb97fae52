#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

// vLLM's form, with the best document first. A score follows from its query and document.
class RerankWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    std::vector<Delta> ranked{choices.begin(), choices.end()};
    std::ranges::stable_sort(ranked, std::greater{}, [this](const Delta& delta) { return score_of(delta); });
    if (const std::int64_t top = job().options.top_n; top > 0 && top < std::ssize(ranked))
      ranked.resize(static_cast<std::size_t>(top));
    out += fmt::format(
        R"({{"id":"{0}","model":{1},"usage":{{"prompt_tokens":{2},"total_tokens":{2}}},"results":[)",
        context().id, json_string(context().model), context().reported(job().prompt_tokens));
    for (const Delta& result : ranked) append_delta(out += &result == ranked.data() ? "" : ",", result);
    out += "]}";
  }

  // Rankings are never streamed, so this writes only the items of a whole reply.
  void append_delta(std::string& out, const Delta& delta) override {
    out += fmt::format(R"({{"index":{},"relevance_score":{:.6f})", delta.choice, score_of(delta));
    if (const std::vector<std::string>& documents = job().options.documents; !documents.empty())
      out += fmt::format(R"(,"document":{{"text":{}}})", json_string(documents[delta.choice]));
    out += '}';
  }

 private:
  double score_of(const Delta& delta) const { return Rng{job().choices[delta.choice].text}.uniform(); }
};

}  // namespace

std::unique_ptr<ReplyWriter> rerank_writer(ReplyContext context) {
  return std::make_unique<RerankWriter>(std::move(context));
}

}  // namespace inferometer::sim
