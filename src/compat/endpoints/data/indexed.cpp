#include <fmt/core.h>

#include <atomic>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "compat/endpoints/data/indexed.hpp"
#include "datasets/row_source.hpp"
#include "model/roles.hpp"
#include "prompts/salt.hpp"
#include "prompts/source.hpp"
#include "schedule/python_random.hpp"

// Rows in mlcommons/endpoints' order, with its warm-up salts.
namespace inferometer::compat::endpoints {
namespace {

struct RowSalt final : workload::Payload {
  std::string digits;
};

class Rows {
 public:
  explicit Rows(const workload::DataInputs& inputs)
      : plan_{indexed_of(inputs.plan.data)},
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
      request.prompt += (request.prompt.empty() ? "" : "\n\n") + workload::text_of(message);
      if (is_system(message)) request.sharing.system_bytes = request.prompt.size();
    }
    return request;
  }

  std::int64_t count(const Request& request) const {
    return workload::prompt_length(request, tokenizer_, special_);
  }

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
      workload::salt_ids(request.prompt_ids, digits, tokenizer_);
      return;
    }
    workload::leading_text(workload::first_after_system(request.messages))
        .insert(0, fmt::format("[{}] ", digits));
  }

  const IndexedDataPlan* plan_;
  Tokenizer tokenizer_;
  SpecialTokens special_;
  bool is_chat_;
  mutable std::vector<std::atomic<std::int64_t>> lengths_;  // 0 until counted.
};

std::unique_ptr<workload::ItemReader> in_order(const Rows& rows, std::optional<Seed> order_seed,
                                               std::optional<Seed> salt_seed) {
  using Draws = std::optional<schedule::PythonRandom>;
  std::vector<std::uint32_t> all(rows.plan().size());
  std::iota(all.begin(), all.end(), 0);
  return workload::numbered_items([&rows, order = std::move(all), shuffler = Draws{order_seed},
                                   salter = Draws{salt_seed}](std::uint64_t index) mutable {
    const std::size_t place = index % order.size();
    if (place == 0 && shuffler) shuffler->shuffle(order);
    const std::uint32_t row = order[place];
    workload::Item item{.lengths = {rows.length(row), rows.plan().max_tokens},
                        .row = row,
                        .pass = {index / order.size(), true}};
    if (!salter) return item;
    auto salt = std::make_shared<RowSalt>();
    for (int i = 0; i < 8; ++i) salt->digits += fmt::format("{:02x}", salter->byte());
    item.payload = std::move(salt);
    return item;
  });
}

std::unique_ptr<workload::ItemReader> measured_rows(const Rows& rows) {
  const IndexedDataPlan& plan = rows.plan();
  auto order = in_order(rows, plan.order_seed, plan.salt_seed);
  if (!plan.only_row) return order;
  workload::Item item = *order->next();
  item.row = plan.only_row;
  item.lengths.input = rows.length(*plan.only_row);
  return workload::stream_of([item] { return std::optional{item}; });
}

std::string describe_rows(const IndexedDataPlan& plan) {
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

workload::DataSource make_indexed_data(const workload::DataInputs& inputs) {
  const auto rows = std::make_shared<const Rows>(inputs);
  workload::DataSource source{{.description = describe_rows(rows->plan()), .file = rows->plan().path}};
  source.items.read = [rows](std::uint32_t /*stage*/) { return measured_rows(*rows); };
  // The warm-up's own seed gives its arrivals, and the next two its order and its salts.
  source.items.read_for_warmup = [rows, warmup = inputs.plan.load.warmup] {
    return in_order(*rows, warmup->seed + 1, warmup->salt ? std::optional{warmup->seed + 2} : std::nullopt);
  };
  source.prompts.make = [rows](const workload::Ticket& ticket) {
    const auto* salt = dynamic_cast<const RowSalt*>(ticket.payload.get());
    Request request = rows->request(*ticket.row, salt);
    request.prompt_tokens = salt ? rows->count(request) : ticket.lengths.input;
    request.may_stop_early = true;
    return request;
  };
  return source;
}

}  // namespace

workload::SourceRow IndexedDataPlan::makers() const { return {.make_requests = make_indexed_data}; }

}  // namespace inferometer::compat::endpoints
