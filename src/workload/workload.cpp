#include "workload/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "workload/data/source.hpp"
#include "workload/length_limits.hpp"
#include "workload/stages.hpp"
#include "workload/trace/trace.hpp"

namespace inferometer::workload {
namespace {

struct Traces {
  std::shared_ptr<const Trace> times, lengths;
};

bool same_rows(const TracePlan& a, const TracePlan& b) {
  return a.file == b.file && a.start == b.start && a.duration == b.duration;
}

Traces open_traces(const Plan& plan) {
  Traces traces;
  if (plan.load.type == LoadType::trace_replay)
    traces.times = std::make_shared<Trace>(plan.load.trace.value());
  if (!plan.data.trace) return traces;
  const bool shared = traces.times && same_rows(traces.times->plan(), *plan.data.trace);
  traces.lengths = shared ? traces.times : std::make_shared<Trace>(*plan.data.trace);
  return traces;
}

// Measured on prompts like the run's, since a template may join with the text or trim it.
std::int64_t template_tokens(const expr::ChatTemplate& chat_template, const Tokenizer& tokenizer,
                             const DataSource& data) {
  std::int64_t most = 0;
  for (std::uint64_t number = 0; number < 8; ++number) {
    const std::int64_t input = data.prompts->shortest().value_or(1) + static_cast<std::int64_t>(number);
    const std::array messages{
        Message{"user", data.prompts->make({.number = number, .lengths = {input}}).text}};
    const auto whole = tokenizer.count(chat_template.render(messages, true), SpecialTokens::omit);
    const auto text = tokenizer.count(messages[0].content, SpecialTokens::omit);
    most = std::max(most, static_cast<std::int64_t>(whole) - static_cast<std::int64_t>(text));
  }
  return most;
}

LengthLimits find_limits(const Plan& plan, const Tokenizer& tokenizer,
                         const std::optional<expr::ChatTemplate>& chat_template, const DataSource& data) {
  LengthLimits limits{.shortest_prompt = data.prompts->shortest(),
                      .context = plan.server.max_model_len,
                      .overflow = plan.data.overflow};
  if (!limits.context && (limits.overflow == Overflow::clip || limits.overflow == Overflow::skip)) {
    log::warning(
        {.problem = fmt::format("cannot {} long requests, as the server's context length is not known",
                                name_of(limits.overflow)),
         .hint = "set server.max_model_len"});
  }
  if (!limits.context || plan.api.type != ApiType::chat || !chat_template) return limits;
  try {
    limits.template_tokens = template_tokens(*chat_template, tokenizer, data);
  } catch (const Error& error) {
    // The server may have a template of its own, so this is no reason to stop.
    log::warning({.problem = "the context check leaves out the chat template, which failed: " +
                             error.diagnostics().front().problem});
  }
  return limits;
}

class StageSequencer final : public Sequencer {
 public:
  StageSequencer(const Stage& stage, std::uint32_t position, Seed seed, const Trace* times,
                 const ItemSource& items, const LengthLimits& limits)
      : stage_{stage}, source_{items}, limits_{limits}, times_{times}, items_{items.read(position)} {
    id_.stage = position;
    if (stage.open_loop) arrivals_.emplace(*stage.open_loop, seed, position);
    if (times) rows_ = times->replay();
  }

  std::optional<Ticket> next() override {
    while (id_.index != stage_.count) {
      Ticket ticket{id_, next_due(), stage_.first_number + id_.index * stage_.number_step};
      ++id_.index;
      const std::optional<Item> item = items_->next();
      if (!item) fail_as_changed(source_.file());
      const std::optional<Lengths> lengths = limits_.apply(item->lengths);
      if (!lengths) continue;
      // An endless stage goes on past the requests that were checked.
      ticket.lengths = limits_.possible(*lengths);
      return ticket;
    }
    return std::nullopt;
  }

 private:
  std::optional<Duration> next_due() {
    if (arrivals_) return arrivals_->next();
    if (!rows_) return std::nullopt;
    const std::optional<TraceRow> row = rows_->next();
    if (!row) fail_as_changed(times_->plan().file);
    return row->time;
  }

  [[noreturn]] static void fail_as_changed(std::string file) {
    throw Error{Diagnostic{.file = std::move(file), .problem = "the file became shorter during the run"}};
  }

  const Stage& stage_;
  const ItemSource& source_;
  const LengthLimits& limits_;
  const Trace* times_;
  std::unique_ptr<ItemReader> items_;
  std::optional<schedule::Arrivals> arrivals_;
  std::unique_ptr<TraceRows> rows_;
  RequestId id_;
};

}  // namespace

struct Workload::Parts {
  Parts(const Plan& plan, const Tokenizer& tokenizer, const std::optional<expr::ChatTemplate>& chat_template)
      : seed{plan.seed},
        api{plan.api.type},
        type{plan.data.type},
        traces{open_traces(plan)},
        stages{lay_out_stages(plan.load, traces.times.get(), traces.lengths.get())},
        data{make_data({plan, tokenizer, traces.lengths})},
        limits{find_limits(plan, tokenizer, chat_template, data)},
        check{check_lengths(limits, *data.items, stages)} {}

  Seed seed;
  ApiType api;
  DataType type;
  Traces traces;
  std::vector<Stage> stages;
  DataSource data;
  LengthLimits limits;
  LengthCheck check;
};

Workload::Workload(const Plan& plan, const Tokenizer& tokenizer,
                   const std::optional<expr::ChatTemplate>& chat_template)
    : parts_{std::make_unique<Parts>(plan, tokenizer, chat_template)} {}

Workload::Workload(Workload&&) noexcept = default;
Workload& Workload::operator=(Workload&&) noexcept = default;
Workload::~Workload() = default;

std::string Workload::describe() const {
  std::string text = fmt::format("{} prompts {}", name_of(parts_->type), parts_->data.items->describe());
  const Traces& traces = parts_->traces;
  if (traces.times && traces.times != traces.lengths) text += ", at the times of " + traces.times->describe();
  if (!parts_->check.summary.empty()) text += "; " + parts_->check.summary;
  return text;
}

std::optional<std::uint64_t> Workload::request_count(std::uint32_t stage) const {
  const std::optional<std::uint64_t> count = parts_->stages.at(stage).count;
  if (!count) return std::nullopt;
  return *count - parts_->check.skipped.at(stage);
}

std::optional<Duration> Workload::length(std::uint32_t stage) const {
  return parts_->stages.at(stage).length;
}

std::unique_ptr<Sequencer> Workload::start_stage(std::uint32_t stage) const {
  return std::make_unique<StageSequencer>(parts_->stages.at(stage), stage, parts_->seed,
                                          parts_->traces.times.get(), *parts_->data.items, parts_->limits);
}

Request Workload::build(const Ticket& ticket) const {
  CountedText prompt = parts_->data.prompts->make(ticket);
  Request request{.id = ticket.id,
                  .due = ticket.due,
                  .prompt_tokens = prompt.tokens,
                  .max_tokens = ticket.lengths.output};
  if (parts_->api == ApiType::completion) {
    request.prompt = std::move(prompt.text);
  } else {
    request.messages.push_back({"user", std::move(prompt.text)});
  }
  return request;
}

}  // namespace inferometer::workload
