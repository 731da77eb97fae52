#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "prompts/lengths.hpp"
#include "sessions/chain.hpp"
#include "sessions/source.hpp"

namespace inferometer::workload {
namespace {

constexpr std::int64_t default_turns = 10;
// Where a stage counts its requests, a user of a shared prefix talks for the whole stage, up to so many
// turns.
constexpr std::uint64_t most_turns_of_user = 1000;

// Lengths follow from a conversation's place in its stage, so that like stages have like prompts. Text also
// follows from the stage, so that none finds another's in the server's cache.
class GeneratedConversations : public SessionSource {
 public:
  GeneratedConversations(const DataInputs& inputs, Seed seed, const Distribution& input,
                         const Distribution& output)
      : plan_{inputs.plan},
        seed_{seed},
        input_{input},
        output_{output},
        words_{inputs.tokenizer, SpecialTokens::omit, seed} {
    const std::optional<std::int64_t> own = plan_.data.sessions->context;
    const std::optional<std::int64_t> servers =
        plan_.data.overflow == Overflow::send ? std::nullopt : plan_.server.max_model_len;
    for (const auto& context : {own, servers}) {
      if (!context || largest(output) < *context) continue;
      throw Error{fmt::format("replies of up to {} tokens leave no room in the context length of {}",
                              largest(output), *context),
                  "ask for shorter replies"};
    }
  }

  std::optional<std::uint64_t> size() const override { return std::nullopt; }

 protected:
  struct System {
    std::shared_ptr<const CountedText> shared;
    std::int64_t own_tokens = 0;
  };

  const Plan& plan() const { return plan_; }
  Rng lengths_of(const SessionKey& key) const { return rng_for(seed_, "conversation", key.in_stage); }
  Rng rng(std::string_view purpose, std::uint64_t index) const { return rng_for(seed_, purpose, index); }

  CountedText text(Rng number, std::int64_t tokens) const {
    if (tokens == 0) return {};
    tokens = std::max(tokens, words_.shortest());
    // A prediction needs only to tell it from others.
    return plan_.fleet ? CountedText{std::to_string(number.next()), tokens}
                       : words_.make(number.next(), tokens);
  }

  std::string describe_turns() const {
    return fmt::format("{} tokens a turn, {} out", describe_range(input_), describe_range(output_));
  }

  SessionGraph converse(const SessionKey& key, const std::string& name, std::int64_t turns,
                        System system) const {
    if (system.shared && system.shared->tokens == 0) system.shared.reset();
    SessionGraph graph;
    graph.id = key.stage == 0 ? name : fmt::format("{}_stage_{}", name, key.stage);
    const Rng waits = lengths_of(key).fork("think");
    const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(turns, 1));
    graph.turns.reserve(std::min(count, key.most_turns.value_or(count)));
    for (std::uint64_t turn = 0; turn < std::min(count, key.most_turns.value_or(count)); ++turn) {
      add_next_turn(graph, turn == 0 && (system.shared || system.own_tokens > 0) ? 2 : 1,
                    think_time(plan_.data.sessions->think_time_us, waits.fork(turn)));
    }
    graph.content = [this, key, system = std::move(system)](std::uint32_t turn) {
      return content_of(key, system, turn);
    };
    return graph;
  }

 private:
  TurnContent content_of(const SessionKey& key, const System& system, std::uint32_t turn) const {
    const Rng texts = rng("conversation text", key.stage).fork(key.in_stage).fork(turn);
    const auto length = [&](const Distribution& lengths, std::string_view side, std::uint32_t of) {
      return std::max<std::int64_t>(sample(lengths, lengths_of(key).fork(side).fork(of)), 1);
    };
    TurnContent content;
    const auto add = [&](const char* role, std::int64_t tokens) {
      CountedText said = text(texts.fork(role), tokens);
      content.messages.push_back({role, std::move(said.text)});
      content.tokens.push_back(said.tokens);
    };
    if (turn > 0) {
      const bool is_live = plan_.data.sessions->history == History::live;
      add("assistant", is_live ? 0 : length(output_, "output", turn - 1));
    } else if (system.shared || system.own_tokens > 0) {
      add("system", system.own_tokens);
      content.opening = system.shared;
    }
    add("user", length(input_, "input", turn));
    content.max_tokens = length(output_, "output", turn);
    return content;
  }

  const Plan& plan_;
  Seed seed_;
  Distribution input_, output_;
  RandomText words_;
};

class ConversationReplay final : public GeneratedConversations {
 public:
  ConversationReplay(const DataInputs& inputs, const ConversationPlan& own)
      : GeneratedConversations{inputs, own.seed, own.input_length, own.output_length}, own_{own} {}

  std::optional<std::uint64_t> users() const override { return own_.conversations; }

  SessionGraph make(const SessionKey& key) const override {
    if (!shared_ || std::exchange(shared_stage_, key.stage) != key.stage) {
      shared_stage_ = key.stage;
      shared_ =
          std::make_shared<CountedText>(text(rng("system prompt", key.stage), own_.shared_system_length));
    }
    const Rng lengths = lengths_of(key);
    return converse(key, fmt::format("conv_{}", key.in_stage), sample(own_.turns, lengths.fork("turns")),
                    {shared_, sample(own_.own_system_length, lengths.fork("system"))});
  }

  std::string describe() const override {
    return fmt::format("conversations of {} turns: {} shared and {} own tokens of system prompt, {}",
                       describe_range(own_.turns), own_.shared_system_length,
                       describe_range(own_.own_system_length), describe_turns());
  }

 private:
  const ConversationPlan& own_;
  mutable std::shared_ptr<const CountedText> shared_;
  mutable std::uint32_t shared_stage_ = 0;
};

class PrefixConversations final : public GeneratedConversations {
 public:
  PrefixConversations(const DataInputs& inputs, const SharedPrefixPlan& own)
      : GeneratedConversations{inputs, own.seed.value_or(inputs.plan.seed), own.question_length,
                               own.output_length},
        own_{own},
        prefixes_(std::min<std::uint64_t>(own.groups, 1U << 16U)) {}

  std::optional<std::uint64_t> users() const override { return own_.groups * own_.prompts_per_group; }

  SessionGraph make(const SessionKey& key) const override {
    const std::optional<Distribution>& written = plan().data.sessions->turns;
    std::int64_t turns = default_turns;
    if (written) {
      turns = sample(*written, lengths_of(key).fork("turns"));
    } else if (key.most_turns && plan().load.type != LoadType::trace_session_replay) {
      turns = most_turns_of_user;
    }
    return converse(key, fmt::format("user_session_{}", key.in_stage), turns,
                    {prefix_of(key.in_stage % own_.groups)});
  }

  std::string describe() const override {
    return fmt::format("conversations of {} in {}: {} tokens of prefix, {}", count_of(*users(), "user"),
                       count_of(own_.groups, "group"), describe_range(own_.prefix_length), describe_turns());
  }

 private:
  struct Prefix {
    std::uint64_t group = 0;
    std::weak_ptr<const CountedText> text;
  };

  // A group's open conversations share one copy.
  std::shared_ptr<const CountedText> prefix_of(std::uint64_t group) const {
    Prefix& kept = prefixes_[group % prefixes_.size()];
    std::shared_ptr<const CountedText> prefix = kept.group == group ? kept.text.lock() : nullptr;
    if (prefix) return prefix;
    prefix = std::make_shared<CountedText>(
        text(rng("prefix", group), sample(own_.prefix_length, rng("prefix length", group))));
    kept = {group, prefix};
    return prefix;
  }

  const SharedPrefixPlan& own_;
  mutable std::vector<Prefix> prefixes_;
};

}  // namespace

std::unique_ptr<const SessionSource> make_conversation_replay(const DataInputs& inputs) {
  return std::make_unique<ConversationReplay>(inputs, inputs.plan.data.sessions->conversation);
}

std::unique_ptr<const SessionSource> make_prefix_conversations(const DataInputs& inputs) {
  return std::make_unique<PrefixConversations>(inputs, inputs.plan.data.generated.shared_prefix);
}

}  // namespace inferometer::workload
