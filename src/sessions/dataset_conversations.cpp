#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/conversation.hpp"
#include "datasets/dataset.hpp"
#include "datasets/row_source.hpp"
#include "input/files.hpp"
#include "prompts/lengths.hpp"
#include "sessions/chain.hpp"
#include "sessions/source.hpp"

namespace inferometer::workload {
namespace {

// With so many rows in a row left out, the next usable one is not worth waiting for.
constexpr std::uint64_t longest_gap = 100'000;

std::string path_of(const DataPlan& data) {
  return data.dataset.path.empty() ? std::string{share_gpt_source} : data.dataset.path;
}

// Each row is a conversation. The rows go on from stage to stage, and start again at their end.
class DatasetConversations final : public SessionSource {
 public:
  explicit DatasetConversations(const DataInputs& inputs)
      : plan_{inputs.plan},
        data_{inputs.plan.data},
        tokenizer_{inputs.tokenizer},
        dataset_{path_of(data_), list_dataset_files(data_.dataset, path_of(data_)), data_.dataset.columns,
                 data_.dataset} {
    std::size_t longest = 0;
    std::string long_unused;
    for (const RawRow& raw : dataset_.head()) {
      const std::optional<Conversation> conversation = parse(raw);
      if (conversation) longest = std::max(longest, conversation->exchanges.size());
      if (conversation && long_unused.empty()) long_unused = conversation->long_unused;
    }
    if (data_.type == DataType::file) warn_of_long_column(dataset_.name(), long_unused);
    if (longest == 1) log::warning({.file = dataset_.name(), .problem = "no row has more than one turn"});
    next_row();
    cursor_ = {};
  }

  std::optional<std::uint64_t> size() const override { return std::nullopt; }

  SessionGraph make(const SessionKey& key) const override {
    if (key.position < cursor_.taken) cursor_ = {};
    while (cursor_.taken < key.position) next_row();
    Found found = next_row();
    const SessionsPlan& sessions = *data_.sessions;
    const Rng rng = rng_for(plan_.seed, "conversation", key.position);
    std::vector<Exchange>& exchanges = found.conversation.exchanges;
    const std::int64_t most =
        sessions.turns ? sample(*sessions.turns, rng.fork("turns")) : max_conversation_turns;
    exchanges.resize(static_cast<std::size_t>(std::clamp<std::int64_t>(most, 1, std::ssize(exchanges))));

    SessionGraph graph;
    const std::string& own_id = found.conversation.id;
    graph.id = fmt::format("conv_{}{}{}", key.position, own_id.empty() ? "" : "_", excerpt(own_id, 100));
    graph.source = std::move(found.source);
    graph.skipped_rows = found.skipped;
    graph.pass = found.pass;
    for (std::size_t turn = 0; turn < exchanges.size(); ++turn) {
      add_next_turn(graph, static_cast<std::uint32_t>(exchanges[turn].asked.size()),
                    sessions.think_time_us ? think_time(sessions.think_time_us, rng.fork("think").fork(turn))
                                           : exchanges[turn].delay);
    }
    graph.content = [this, rng, all = std::move(exchanges)](std::uint32_t turn) {
      TurnContent content;
      if (turn > 0) content.messages.push_back(all[turn - 1].reply.value_or(Message{"assistant"}));
      content.messages.insert(content.messages.end(), all[turn].asked.begin(), all[turn].asked.end());
      content.max_tokens = output_length(all[turn], rng.fork("output").fork(turn));
      content.fields = all[turn].fields;
      return content;
    };
    return graph;
  }

  std::string describe() const override {
    return fmt::format("conversations from {}{}", dataset_.name(), data_.dataset.shuffle ? ", shuffled" : "");
  }

 private:
  struct Cursor {
    RawRows pass;
    std::uint64_t passes = 0, taken = 0, taken_in_pass = 0;
    Passes sharing;
  };

  struct Found {
    Conversation conversation;
    std::string source;
    SkippedRows skipped;
    Pass pass;
  };

  // Absent for a bad row that may be skipped.
  std::optional<Conversation> parse(const RawRow& raw) const {
    const std::string& file = dataset_.file_of(raw);
    try {
      Conversation conversation =
          read_conversation(raw.parse(), data_.dataset.columns, dataset_.folder_of(raw));
      require_sendable(conversation, raw);
      return conversation;
    } catch (const BadRow& bad) {
      meet_bad_row(file, raw.line, bad, data_.dataset.bad_rows, has_named_bad_row_);
      return std::nullopt;
    }
  }

  void require_sendable(const Conversation& conversation, const RawRow& raw) const {
    const auto refuse = [&](std::string problem, std::string hint) {
      throw Error{Diagnostic{dataset_.file_of(raw), raw.line, std::move(problem), std::move(hint)}};
    };
    if (conversation.has_media && !takes_messages(plan_.api.type))
      refuse("this row holds media, which need the chat API", "add --api.type chat");
    const std::vector<Exchange>& all = conversation.exchanges;
    if (data_.sessions->history == History::recorded && !all.empty() &&
        std::any_of(all.begin(), all.end() - 1, [](const Exchange& exchange) { return !exchange.reply; })) {
      refuse("this row has a turn without a reply, which recorded history needs",
             "set data.multi_turn.history to live");
    }
  }

  std::int64_t count(const Message& message) const {
    return count_tokens(tokenizer_, generated_text(message));
  }

  std::int64_t output_length(const Exchange& exchange, Rng rng) const {
    const std::optional<Distribution>& lengths = data_.output_length;
    if (is_fixed(lengths) || (!exchange.output_tokens && !exchange.reply))
      return std::max<std::int64_t>(lengths ? sample(*lengths, rng) : default_output_tokens, 1);
    return exchange.output_tokens ? *exchange.output_tokens
                                  : std::max<std::int64_t>(count(*exchange.reply), 1);
  }

  // Length filters judge a conversation by its first turn.
  bool is_wanted(const Conversation& conversation) const {
    if (conversation.exchanges.empty()) return false;
    const Exchange& first = conversation.exchanges.front();
    const bool has_length = first.output_tokens || first.reply;
    if (!has_length && data_.type != DataType::file) return false;
    if (has_length && data_.output_length && !passes(data_.output_length, output_length(first, Rng{0})))
      return false;
    std::int64_t input = 0;
    for (const Message& message : first.asked) input += data_.input_length ? count(message) : 0;
    return passes(data_.input_length, input);
  }

  Found next_row() const {
    SkippedRows skipped;
    while (skipped.bad + skipped.filtered < longest_gap) {
      if (!cursor_.pass) {
        const Rng rng = rng_for(plan_.seed, "shuffle", cursor_.passes++);
        cursor_.pass = dataset_.start_pass(data_.dataset.shuffle ? std::optional{rng} : std::nullopt);
      }
      const std::optional<RawRow> raw = cursor_.pass->next();
      if (!raw) {
        cursor_.pass.reset();
        cursor_.sharing.start_next();
        if (std::exchange(cursor_.taken_in_pass, 0) == 0) break;
      } else if (std::optional<Conversation> conversation = parse(*raw); !conversation) {
        ++skipped.bad;
      } else if (!is_wanted(*conversation)) {
        ++skipped.filtered;
      } else {
        ++cursor_.taken;
        ++cursor_.taken_in_pass;
        const Pass pass = cursor_.sharing.of_row(conversation->exchanges.front().asked);
        return {std::move(*conversation), fmt::format("{}:{}", dataset_.file_of(*raw), raw->line), skipped,
                pass};
      }
    }
    throw Error{
        Diagnostic{.file = dataset_.name(),
                   .problem = fmt::format("no usable row: {} filtered out, {} bad",
                                          with_commas(skipped.filtered), with_commas(skipped.bad)),
                   .hint = "a row needs a first turn within the min and max of the data's distributions"}};
  }

  const Plan& plan_;
  const DataPlan& data_;
  Tokenizer tokenizer_;
  Dataset dataset_;
  mutable Cursor cursor_;
  mutable std::atomic<bool> has_named_bad_row_ = false;
};

}  // namespace

std::unique_ptr<const SessionSource> make_dataset_conversations(const DataInputs& inputs) {
  return std::make_unique<DatasetConversations>(inputs);
}

}  // namespace inferometer::workload
