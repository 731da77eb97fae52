#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "prompts/lengths.hpp"
#include "prompts/media/media.hpp"
#include "prompts/source.hpp"
#include "prompts/text/shuffled.hpp"

namespace inferometer::workload {
namespace {

// Which of all the groups' prompts a request sends.
struct Slot final : Payload {
  std::uint64_t group = 0, prompt = 0;
  std::uint64_t question = 0;  // Another in each pass over the prompts, unless the cache is to be kept.
  std::int64_t prefix_tokens = 0;
};

Seed seed_of(const Plan& plan) { return plan.data.generated.shared_prefix.seed.value_or(plan.seed); }

class Slots {
 public:
  explicit Slots(const Plan& plan)
      : shared_{plan.data.generated.shared_prefix},
        seed_{seed_of(plan)},
        keeps_cache_{plan.load.cache.mode == CacheMode::keep} {
    for (const StagePlan& stage : plan.load.stages) {
      if (stage.input_length) {
        throw Error{"a stage's input length cannot apply to shared_prefix data",
                    "remove it, and set system_prompt_len and question_len in data.shared_prefix"};
      }
      output_lengths_.push_back(stage.output_length.value_or(shared_.output_length));
    }
    for (double rank = 1, sum = 0; shared_.zipf_alpha && weights_up_to_.size() < shared_.groups; ++rank)
      weights_up_to_.push_back(sum += std::pow(rank, -*shared_.zipf_alpha));
  }

  LengthBounds bounds() const {
    LengthBounds bounds;
    for (const Distribution& output : output_lengths_) {
      bounds.include({smallest(shared_.prefix_length) + smallest(shared_.question_length), smallest(output)});
      bounds.include({largest(shared_.prefix_length) + largest(shared_.question_length), largest(output)});
    }
    return bounds;
  }

  std::string describe() const {
    return fmt::format("in {}{}: {} tokens of prefix, {} of {}question, {} out",
                       count_of(shared_.groups, "group"),
                       shared_.fresh_questions ? "" : " of " + with_commas(shared_.prompts_per_group),
                       describe_range(shared_.prefix_length), describe_range(shared_.question_length),
                       shared_.fresh_questions ? "fresh " : "", describe_range(output_lengths_.front()));
  }

  Item item(std::uint32_t stage, std::uint64_t index) const {
    const std::uint64_t count = shared_.groups * shared_.prompts_per_group;
    auto slot = std::make_shared<Slot>();
    slot->prompt = shared_.in_order ? index % count
                                    : shuffled(index % count, count,
                                               rng_for(seed_, "prompt order", stage).fork(index / count));
    slot->question = slot->prompt + (keeps_cache_ ? 0 : index / count * count);
    slot->group = group_of(slot->prompt);
    slot->prefix_tokens = sample(shared_.prefix_length, rng_for(seed_, "prefix length", slot->group));
    const Rng rng = shared_.fresh_questions ? rng_for(seed_, "fresh lengths", stage).fork(index)
                                            : rng_for(seed_, "lengths", slot->prompt);
    const Lengths lengths{slot->prefix_tokens + sample(shared_.question_length, rng.fork("question")),
                          sample(output_lengths_.at(stage), rng.fork("output"))};
    return {.lengths = lengths, .payload = std::move(slot), .pass = {keeps_cache_ ? index / count : 0, true}};
  }

 private:
  std::uint64_t group_of(std::uint64_t prompt) const {
    if (weights_up_to_.empty()) return prompt / shared_.prompts_per_group;
    const double place = rng_for(seed_, "group", prompt).uniform() * weights_up_to_.back();
    return static_cast<std::uint64_t>(std::ranges::lower_bound(weights_up_to_, place) -
                                      weights_up_to_.begin());
  }

  const SharedPrefixPlan& shared_;
  Seed seed_;
  bool keeps_cache_;
  std::vector<double> weights_up_to_;         // Each group, if they are drawn.
  std::vector<Distribution> output_lengths_;  // By stage.
};

// Each group's media. Those that do not fit in memory are made again, to the same bytes.
class PrefixMedia {
 public:
  PrefixMedia(const Plan& plan, const MediaPlan& media)
      : seed_{seed_of(plan)},
        generator_{media, Rng{seed_}.fork("prefix").next(), plan.load.cache},
        warmup_differs_{warms_up_with_other_media(plan)} {}

  std::vector<MediaItem> of(std::uint64_t group, Phase phase) const {
    const std::uint64_t key = 2 * group + (warmup_differs_ && phase == Phase::warmup ? 1 : 0);
    if (const std::vector<MediaItem>* items = find(key)) return *items;
    std::vector<MediaItem> items = generator_.make(rng_for(seed_, "prefix media", key));
    std::int64_t bytes = 1024;  // For the entry itself.
    for (const MediaItem& item : items) bytes += item.info.bytes.value_or(0) * 4 / 3;
    const std::scoped_lock lock{mutex_};
    if (bytes <= room_ && kept_.try_emplace(key, items).second) room_ -= bytes;
    return items;
  }

 private:
  // An entry never changes or moves, so it can be read outside the lock.
  const std::vector<MediaItem>* find(std::uint64_t key) const {
    const std::scoped_lock lock{mutex_};
    const auto found = kept_.find(key);
    return found == kept_.end() ? nullptr : &found->second;
  }

  Seed seed_;
  MediaGenerator generator_;
  bool warmup_differs_;
  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, std::vector<MediaItem>> kept_;
  mutable std::int64_t room_ = std::int64_t{128} << 20U;
};

// Texts that touch become one.
Message join(Message first, Message second) {
  if (first.parts.empty() && second.parts.empty()) return {"user", first.content + second.content};
  Message joined{"user"};
  for (Message* message : {&first, &second}) {
    if (!message->content.empty()) message->parts.push_back({.data = std::move(message->content)});
    for (ContentPart& part : message->parts) {
      if (part.media || joined.parts.empty() || joined.parts.back().media) {
        joined.parts.push_back(std::move(part));
      } else {
        joined.parts.back().data += part.data;
      }
    }
  }
  return joined;
}

class SharedPrefixPrompts {
 public:
  explicit SharedPrefixPrompts(const DataInputs& inputs)
      : shared_{inputs.plan.data.generated.shared_prefix},
        api_{inputs.plan.api.type},
        words_{inputs.random_text(seed_of(inputs.plan))},
        request_media_{inputs.plan, shared_.seed} {
    if (shared_.media) prefix_media_.emplace(inputs.plan, *shared_.media);
    const std::int64_t least = smallest(shared_.prefix_length) + smallest(shared_.question_length);
    if (least < words_.shortest()) {
      throw Error{fmt::format("data.shared_prefix can ask for a prompt of length {}, but the minimum is {}",
                              least, words_.shortest()),
                  "raise system_prompt_len or question_len"};
    }
  }

  Request make(const Ticket& ticket) const {
    const auto& slot = dynamic_cast<const Slot&>(*ticket.payload);
    const std::uint64_t question = question_of(ticket, slot);
    const std::int64_t tokens = ticket.lengths.input;
    // A shorter prefix is the special tokens alone, or nothing.
    const CountedText prefix =
        slot.prefix_tokens < words_.shortest() ? CountedText{} : words_.make(slot.group, slot.prefix_tokens);
    const bool is_own_message = takes_messages(api_) && !shared_.one_message && !prefix_media_ &&
                                prefix.tokens > 0 && tokens > slot.prefix_tokens;

    Request request = text_request(api_, is_own_message || prefix.text.empty()
                                             ? words_.make(question, tokens - prefix.tokens)
                                             : words_.extend(prefix, question, tokens - slot.prefix_tokens));
    request.sharing.system_bytes = prefix.text.size();
    if (!takes_messages(api_)) return request;
    if (is_own_message) {
      request.messages.insert(request.messages.begin(), {"system", prefix.text});
      request.prompt_tokens = prefix.tokens + request.prompt_tokens.value_or(0);
      request_media_.add(ticket, request);
      return request;
    }
    Message lead{"user", prefix.text};
    request.messages.back().content.erase(0, prefix.text.size());
    if (prefix_media_) place_media(prefix_media_->of(slot.group, ticket.id.phase), lead, request);
    request_media_.add(ticket, request);
    request.messages.back() = join(std::move(lead), std::move(request.messages.back()));
    return request;
  }

  Pieces pieces(const Ticket& ticket) const {
    const auto& slot = dynamic_cast<const Slot&>(*ticket.payload);
    return {{slot.group, slot.prefix_tokens},
            {question_of(ticket, slot), ticket.lengths.input - slot.prefix_tokens}};
  }

 private:
  std::uint64_t question_of(const Ticket& ticket, const Slot& slot) const {
    return shared_.groups + (shared_.fresh_questions ? ticket.number : slot.question);
  }

  const SharedPrefixPlan& shared_;
  ApiType api_;
  RandomText words_;
  RequestMedia request_media_;
  std::optional<PrefixMedia> prefix_media_;
};

}  // namespace

DataSource make_shared_prefix_data(const DataInputs& inputs) {
  const auto slots = std::make_shared<const Slots>(inputs.plan);
  const auto prompts = std::make_shared<const SharedPrefixPrompts>(inputs);
  const auto read = [slots](std::uint32_t stage) {
    return numbered_items(std::bind_front(&Slots::item, slots, stage));
  };
  // There is no `shortest`: cutting a prompt, or fitting a template into it, would change its share of
  // prefix.
  return {{read, slots->bounds(), slots->describe()},
          {.make = std::bind_front(&SharedPrefixPrompts::make, prompts),
           .start_at_random = true,
           .pieces = std::bind_front(&SharedPrefixPrompts::pieces, prompts)}};
}

}  // namespace inferometer::workload
