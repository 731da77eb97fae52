#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "datasets/row_source.hpp"
#include "model/plan/indexed_data.hpp"
#include "model/roles.hpp"
#include "prompts/salt.hpp"
#include "prompts/source.hpp"
#include "schedule/python_random.hpp"

// Rows in mlcommons/endpoints' order, with its warm-up salts.
namespace inferometer::workload {
namespace {

struct RowSalt final : Payload {
  std::string digits;
};

class Rows {
 public:
  explicit Rows(const DataInputs& inputs)
      : plan_{inputs.plan.data.indexed},
        tokenizer_{inputs.tokenizer},
        special_{inputs.special_tokens()},
        is_chat_{takes_messages(inputs.plan.api.type)},
        lengths_(plan_->size()) {}

  const IndexedDataPlan& plan() const { return *plan_; }

  Request request(std::uint64_t row, const RowSalt* salt) const {
    Request request = plan_->random ? random_row(row) : (*plan_->rows)[row];
    if (salt) add_salt(request, salt->digits);
    if (is_chat_) return request;
    for (const Message& message : std::exchange(request.messages, {})) {
      request.prompt += (request.prompt.empty() ? "" : "\n\n") + text_of(message);
      if (is_system(message)) request.sharing.system_bytes = request.prompt.size();
    }
    return request;
  }

  std::int64_t count(const Request& request) const { return prompt_length(request, tokenizer_, special_); }

  // Without a salt. A run goes through its rows many times, and tokenizes each once.
  std::int64_t length(std::uint64_t row) const {
    if (lengths_[row] == 0) lengths_[row] = count(request(row, nullptr));
    return lengths_[row];
  }

 private:
  Request random_row(std::uint64_t row) const {
    const RandomRowsPlan& random = *plan_->random;
    Rng rng = rng_for(random.seed, "random row", row);
    const auto shortest = static_cast<std::uint64_t>(random.shortest);
    std::vector<TokenId> ids(shortest + rng.below(static_cast<std::uint64_t>(random.longest) - shortest + 1));
    std::uint64_t next = rng.below(tokenizer_.vocabulary_size());
    for (TokenId& id : ids) id = static_cast<TokenId>(next++ % tokenizer_.vocabulary_size());
    Request request;
    if (is_chat_) {
      request.messages.push_back({"user", tokenizer_.decode(ids, SpecialTokens::omit)});
    } else {
      request.prompt_ids = std::move(ids);
    }
    return request;
  }

  // A system prompt stays as it is: it is shared on purpose.
  void add_salt(Request& request, const std::string& digits) const {
    if (request.messages.empty()) {
      salt_ids(request.prompt_ids, digits, tokenizer_);
      return;
    }
    leading_text(first_after_system(request.messages)).insert(0, fmt::format("[{}] ", digits));
  }

  std::shared_ptr<const IndexedDataPlan> plan_;
  Tokenizer tokenizer_;
  SpecialTokens special_;
  bool is_chat_;
  mutable std::vector<std::atomic<std::int64_t>> lengths_;  // 0 until counted.
};

class RowOrder final : public ItemReader {
 public:
  RowOrder(const Rows& rows, std::optional<Seed> order_seed, std::optional<Seed> salt_seed)
      : rows_{rows}, order_(rows.plan().size()) {
    std::iota(order_.begin(), order_.end(), 0);
    if (order_seed) shuffler_.emplace(*order_seed);
    if (salt_seed) salter_.emplace(*salt_seed);
  }

  std::optional<Item> next() override {
    const Pass pass{.number = taken_ / order_.size(), .shares_system = true};
    const std::size_t place = taken_++ % order_.size();
    if (place == 0 && shuffler_) shuffler_->shuffle(order_);
    const std::uint32_t row = order_[place];
    Item item{.lengths = {rows_.length(row), rows_.plan().max_tokens}, .row = row, .pass = pass};
    if (!salter_) return item;
    auto salt = std::make_shared<RowSalt>();
    for (int i = 0; i < 8; ++i) salt->digits += fmt::format("{:02x}", salter_->byte());
    item.payload = std::move(salt);
    return item;
  }

 private:
  const Rows& rows_;
  std::vector<std::uint32_t> order_;
  std::optional<schedule::PythonRandom> shuffler_, salter_;
  std::uint64_t taken_ = 0;
};

class IndexedItems final : public ItemSource {
 public:
  IndexedItems(std::shared_ptr<const Rows> rows, std::optional<WarmupPlan> warmup)
      : rows_{std::move(rows)}, warmup_{warmup} {}

  std::unique_ptr<ItemReader> read(std::uint32_t /*stage*/) const override {
    const IndexedDataPlan& plan = rows_->plan();
    auto order = std::make_unique<RowOrder>(*rows_, plan.order_seed, plan.salt_seed);
    if (!plan.only_row) return order;
    Item item = *order->next();
    item.row = plan.only_row;
    item.lengths.input = rows_->length(*plan.only_row);
    return stream_of([item] { return std::optional{item}; });
  }

  // The warm-up's own seed gives its arrivals, and the next two its order and its salts.
  std::unique_ptr<ItemReader> read_for_warmup() const override {
    return std::make_unique<RowOrder>(*rows_, warmup_->seed + 1,
                                      warmup_->salt ? std::optional{warmup_->seed + 2} : std::nullopt);
  }

  std::optional<LengthBounds> bounds() const override { return std::nullopt; }
  std::string file() const override { return rows_->plan().path; }

  std::string describe() const override {
    const IndexedDataPlan& plan = rows_->plan();
    std::string source = plan.path;
    if (const auto& random = plan.random) {
      source = random->shortest == random->longest ? "" : fmt::format("{} to ", random->shortest);
      source += fmt::format("{} ids", random->longest);
    }
    if (plan.only_row)
      return fmt::format("from row {} of {} alone, up to {} out", *plan.only_row, source, plan.max_tokens);
    return fmt::format("from {} of {}{}, up to {} out", count_of(plan.size(), "row"), source,
                       plan.order_seed ? fmt::format(", shuffled by seed {}", *plan.order_seed) : "",
                       plan.max_tokens);
  }

 private:
  std::shared_ptr<const Rows> rows_;
  std::optional<WarmupPlan> warmup_;
};

class IndexedPrompts final : public PromptSource {
 public:
  explicit IndexedPrompts(std::shared_ptr<const Rows> rows) : rows_{std::move(rows)} {}

  Request make(const Ticket& ticket) const override {
    const auto* salt = dynamic_cast<const RowSalt*>(ticket.payload.get());
    Request request = rows_->request(*ticket.row, salt);
    request.prompt_tokens = salt ? rows_->count(request) : ticket.lengths.input;
    request.may_stop_early = true;
    return request;
  }

  std::optional<std::int64_t> shortest() const override { return std::nullopt; }

 private:
  std::shared_ptr<const Rows> rows_;
};

}  // namespace

DataSource make_indexed_data(const DataInputs& inputs) {
  const auto rows = std::make_shared<const Rows>(inputs);
  DataSource source;
  source.items = std::make_unique<IndexedItems>(rows, inputs.plan.load.warmup);
  source.prompts = std::make_unique<IndexedPrompts>(rows);
  return source;
}

}  // namespace inferometer::workload
