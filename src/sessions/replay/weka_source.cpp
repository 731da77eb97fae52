#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "prompts/text/corpus.hpp"
#include "sessions/replay/catalog.hpp"
#include "sessions/replay/models.hpp"
#include "sessions/replay/weka_trace.hpp"

namespace inferometer::workload {
namespace {

// Runs of a text's tokens. Each starts at a word, so that the tokens come back when runs are joined.
class CorpusTokens {
 public:
  CorpusTokens(const std::string& path, Tokenizer tokenizer) : tokenizer_{std::move(tokenizer)} {
    const std::string corpus = read_corpus(path);
    const std::vector<TokenId> all = tokenizer_.encode(excerpt(corpus, max_bytes), SpecialTokens::omit);
    const std::vector<TokenId> lead = tokenizer_.encode("a", SpecialTokens::omit);
    const std::size_t lead_size = tokenizer_.decode(lead, SpecialTokens::omit).size();
    std::map<TokenId, std::string> texts;
    for (const TokenId id : all) {
      const auto [entry, is_new] = texts.try_emplace(id);
      if (is_new) {
        // After another token, since a decoder may drop the space in front of the first.
        std::vector<TokenId> pair = lead;
        pair.push_back(id);
        entry->second = tokenizer_.decode(pair, SpecialTokens::omit).erase(0, lead_size);
      }
      const std::string& text = entry->second;
      // A run could end inside a character that takes several tokens. An unknown word has no text.
      if (text.empty() || !is_valid_utf8(text) || text.find("\uFFFD") != std::string::npos) continue;
      if (text.size() > 1 && text[0] == ' ' && text[1] != ' ') word_starts_.push_back(ids_.size());
      ids_.push_back(id);
    }
    if (ids_.size() < min_tokens)
      throw Error{Diagnostic{
          .file = path,
          .problem = fmt::format("this text has under {} tokens that the tokenizer knows", min_tokens),
          .hint = "use a longer one, or the model's own --tokenizer"}};
  }

  void append(std::int64_t tokens, Rng rng, std::vector<TokenId>& to) const {
    // From two places, as a short text has too few for every block to start differently.
    const std::int64_t head = tokens < 8 ? 1 : 4;
    append_run(std::min(head, tokens), rng, to);
    append_run(tokens - head, rng, to);
  }

  std::string decode(const std::vector<TokenId>& ids) const {
    return tokenizer_.decode(ids, SpecialTokens::omit);
  }

 private:
  static constexpr std::size_t max_bytes = std::size_t{8} << 20U;
  static constexpr std::size_t min_tokens = 16;

  void append_run(std::int64_t tokens, Rng& rng, std::vector<TokenId>& to) const {
    const bool has_words = word_starts_.size() * 10 > ids_.size();
    std::size_t at = has_words ? word_starts_[rng.below(word_starts_.size())] : rng.below(ids_.size());
    for (; tokens > 0; --tokens) to.push_back(ids_[at++ % ids_.size()]);
  }

  Tokenizer tokenizer_;
  std::vector<TokenId> ids_;
  std::vector<std::size_t> word_starts_;
};

class WekaSessions final : public SessionCatalog {
 public:
  explicit WekaSessions(const DataInputs& inputs)
      : SessionCatalog{inputs.plan},
        text_seed_{inputs.plan.seed},
        corpus_{inputs.plan.data.generated.corpus_path, inputs.tokenizer} {
    std::map<std::string, RecordOrigin> seen;
    const auto most = plan().hub_dataset.empty() ? std::nullopt : std::optional{plan().hub_entries};
    read_records(
        list_session_files(plan(), "traces.jsonl"), plan(), most,
        [&](const std::string& json, const RecordOrigin& origin) {
          const WekaTrace trace = read_weka_trace(json, plan().default_block_size);
          if (has_filter() && !passes_filter(weka_record(json, trace, filter_reads("requests")), origin))
            return;
          if (const auto [first, is_new] = seen.try_emplace(trace.id, origin); !is_new) {
            throw Error{
                Diagnostic{origin.file, origin.line,
                           fmt::format("the trace \"{}\" is also at {}:{}", excerpt(trace.id, 60),
                                       first->second.file, first->second.line),
                           "give each trace an id of its own; duplicate_sessions_target repeats sessions"}};
          }
          add({fmt::format("wekatrace{}_{}", seen.size() - 1, trace.id), origin, {spool().add(json)}});
        });
    close();
  }

 private:
  SessionGraph build(const RecordedSession& recorded, std::uint64_t /*place*/) const override {
    const WekaTrace trace = read_weka_trace(spool().read(recorded.pieces.front()), plan().default_block_size);
    const auto session = std::make_shared<const WekaSession>(plan_weka_session(trace, plan()));
    SessionGraph graph;
    graph.id = recorded.id;
    graph.turns = link_calls(session->outline, plan().max_wait);
    for (std::size_t turn = 0; turn < graph.turns.size(); ++turn) {
      if (plan().think_time_only)
        graph.turns[turn].wait = std::min(session->calls[turn].think_time, plan().max_wait);
      if (plan().ignore_delays) graph.turns[turn].wait = {};
    }
    graph.content = [this, session, turns = graph.turns, block_size = trace.block_size,
                     rng = rng_for(text_seed_, "weka", 0).fork(trace.id)](std::uint32_t turn) {
      const WekaSession::Call& call = session->calls[turn];
      TurnContent content;
      content.max_tokens = call.output > 0 ? call.output : plan().default_max_tokens;
      content.model = served_model(plan(), call.model);
      for (const std::uint32_t number : unshared_messages(session->outline.calls[turn], turns[turn]))
        content.messages.push_back(write(session->messages[number], block_size, rng));
      return content;
    };
    return graph;
  }

  Message write(const BlockMessage& message, std::int64_t block_size, Rng rng) const {
    std::vector<TokenId> ids;
    for (const std::uint64_t hash : message.hashes) corpus_.append(block_size, rng.fork(0).fork(hash), ids);
    corpus_.append(message.filler, rng.fork(1).fork(message.filler_key), ids);
    return {std::string{message.role}, corpus_.decode(ids)};
  }

  Seed text_seed_;
  CorpusTokens corpus_;
};

}  // namespace

std::unique_ptr<const SessionSource> make_weka_sessions(const DataInputs& inputs) {
  return std::make_unique<WekaSessions>(inputs);
}

}  // namespace inferometer::workload
