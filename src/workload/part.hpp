#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "model/plan.hpp"
#include "prompts/source.hpp"
#include "prompts/wrapper.hpp"
#include "workload/length_limits.hpp"

namespace inferometer::workload {

// One workload of a mix, or the only one: a data type, with what applies to any data type.
class Part {
 public:
  // Gives the items that can be sent, with their final lengths.
  class Reader {
   public:
    // With `repeats`, a source that ends starts again and one that is too long gives way to the next.
    Reader(const Part& part, StageId stage, bool repeats);

    // Absent for an item that is left out, without `repeats`.
    std::optional<Item> next();
    // Makes the item at `position` the next. False if that lies further back than it remembers.
    [[nodiscard]] bool go_to(std::uint64_t position);
    void remember_items(bool remembers) { remembers_ = remembers; }

   private:
    std::unique_ptr<ItemReader> open() const;
    std::optional<Item> read_new();
    void remember(const std::optional<Item>& item);

    const Part& part_;
    StageId stage_;
    bool repeats_;
    std::unique_ptr<ItemReader> items_;
    std::uint64_t taken_ = 0;
    SkippedRows skipped_;  // Since the last item that was given.
    bool remembers_ = false, has_failed_ = false;
    std::deque<Item> recent_;
    std::size_t recent_bytes_ = 0;
    std::size_t to_give_again_ = 0;  // At the end of `recent_`.
  };

  // `data` is `plan.data` or one of its mix, and `trace` and `words` are as in DataInputs.
  Part(const Plan& plan, const DataPlan& data, const Tokenizer& tokenizer,
       const std::optional<expr::ChatTemplate>& chat_template, std::shared_ptr<const Trace> trace,
       std::shared_ptr<const WordPool>& words);
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;

  const DataPlan& plan() const { return plan_.data; }
  std::string describe() const;
  const ItemSource& items() const { return source_.items; }
  bool is_meant_cold() const { return plan_.data.salt || source_.prompts.start_differently; }
  const LengthLimits& limits() const { return limits_; }

  std::shared_ptr<Reader> read_for_warmup() const;
  // `earlier` is how many requests the stages before took from this part. Not for several threads at once.
  std::shared_ptr<Reader> read(std::uint32_t stage, std::uint64_t earlier, bool is_timed) const;

  Request build(const Ticket& ticket) const;
  // Without `shares`, it is known to have nothing in common with another.
  Outline outline(const Ticket& ticket, bool shares) const;

 private:
  std::int64_t wrapper_tokens() const;
  LengthLimits find_limits() const;
  void name(Request& request, const Ticket& ticket) const;
  Request build_one(const Ticket& ticket) const;
  Request build_whole(const Ticket& ticket, const Salt& salt) const;
  Request build_to_length(Ticket ticket, Salt salt) const;

  const ApiTraits& api_;
  bool has_own_times_;
  Plan plan_;  // As the data type sees it.
  Tokenizer tokenizer_;
  PromptWrapper wrapper_;
  DataSource source_;
  LengthLimits limits_;
  mutable std::shared_ptr<Reader> stream_;  // Kept so that the next stage need not read up to here again.
};

}  // namespace inferometer::workload
