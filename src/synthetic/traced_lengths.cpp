#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "prompts/lengths.hpp"
#include "synthetic/lengths.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

Lengths at_least(Lengths least, Lengths lengths) {
  return {std::max(least.input, lengths.input), std::max(least.output, lengths.output)};
}

class TracedLengths {
 public:
  TracedLengths(const DataInputs& inputs, std::int64_t shortest_prompt)
      : trace_{inputs.trace},
        tokenizer_{inputs.tokenizer},
        special_{inputs.special_tokens()},
        wrapper_tokens_{inputs.wrapper_tokens},
        least_{trace_->plan().uses_inputs ? shortest_prompt + inputs.wrapper_tokens : 0,
               trace_->plan().uses_outputs ? 1 : 0},
        bounds_{trace_->bounds()},
        sends_images_{sends_traced_images(inputs)} {
    // A row with text counts as empty so far, so this measures those too.
    if (at_least(least_, bounds_.least) != bounds_.least) measure_rows();
    if (trace_->images() > 0 && !sends_images_) {
      log::warning({.file = file(),
                    .problem = fmt::format("left out the trace's {}: only text is sent",
                                           count_of(trace_->images(), "image")),
                    .hint = "images need api.type chat, without data.use_chat_template"});
    }
  }

  std::unique_ptr<ItemReader> read(std::uint32_t /*stage*/) const {
    return stream_of([this, rows = trace_->replay()]() -> std::optional<Item> {
      const std::optional<TraceRow> row = rows->next();
      if (!row) return std::nullopt;
      return Item{at_least(least_, measure(*row)), row->line, row->content};
    });
  }

  const LengthBounds& bounds() const { return bounds_; }
  std::string file() const { return trace_->plan().file; }

  std::string describe() const {
    std::string text = fmt::format("sized by {} of {}", count_of(trace_->size(), "row"), trace_->describe());
    if (const auto size = trace_->block_size())
      text += fmt::format(", sharing blocks of {}", count_of(*size, "token"));
    if (trace_->has_text()) text += ", with its own text where it has any";
    if (trace_->images() > 0) {
      text +=
          fmt::format(", {} its {}", sends_images_ ? "with" : "without", count_of(trace_->images(), "image"));
    }
    if (!trace_->left_out().empty()) text += fmt::format(" (left out: {})", trace_->left_out());
    return raised_ == 0 ? text : fmt::format("{} ({} raised to the minimum)", text, with_commas(raised_));
  }

 private:
  // The lengths of what a row asks for. A row's own text has any salt and template on top.
  Lengths measure(const TraceRow& row) const {
    if (!row.content || row.content->text.empty()) return row.lengths;
    return {count_tokens(tokenizer_, row.content->text, special_) + wrapper_tokens_, row.lengths.output};
  }

  void measure_rows() {
    bounds_ = {};
    std::uint64_t first_line = 0;
    const std::unique_ptr<TraceRows> rows = trace_->replay();
    while (const std::optional<TraceRow> row = rows->next()) {
      const Lengths asked = measure(*row);
      const Lengths sent = at_least(least_, asked);
      bounds_.include(sent);
      if (sent != asked && raised_++ == 0) first_line = row->line;
    }
    if (raised_ == 0) return;
    log::warning({file(), first_line,
                  fmt::format("raised {}, starting with this one, to the minimum of {} in and 1 out",
                              count_of(raised_, "row"), count_of(least_.input, "token")),
                  "servers refuse an empty prompt or reply; remove such rows to leave them out"});
  }

  std::shared_ptr<const Trace> trace_;
  Tokenizer tokenizer_;
  SpecialTokens special_;
  std::int64_t wrapper_tokens_;
  Lengths least_;
  LengthBounds bounds_;
  bool sends_images_;
  std::uint64_t raised_ = 0;
};

// A trace's rows, with the lengths of their prompts or of their replies drawn instead.
ItemSource partly_drawn(const ItemSource& traced, const Plan& plan, bool draws_inputs) {
  const ItemSource drawn = drawn_lengths(plan);
  const auto mixed = [side = draws_inputs ? &Lengths::input : &Lengths::output](Lengths of_row,
                                                                                Lengths of_draw) {
    of_row.*side = of_draw.*side;
    return of_row;
  };
  const auto read = [traced, drawn, mixed](std::uint32_t stage) {
    return stream_of([mixed, rows = traced.read(stage), draws = drawn.read(stage)] {
      std::optional<Item> item = rows->next();
      if (item) item->lengths = mixed(item->lengths, draws->next().value().lengths);
      return item;
    });
  };
  ItemSource source{read, LengthBounds{}, traced.description, traced.file};
  source.bounds->include(mixed(traced.bounds->least, drawn.bounds->least));
  source.bounds->include(mixed(traced.bounds->most, drawn.bounds->most));
  const Distribution lengths =
      (draws_inputs ? plan.data.input_length : plan.data.output_length).value_or(Distribution{});
  if (largest(lengths) != 0)
    source.description += fmt::format(", but {} {}", describe_range(lengths), draws_inputs ? "in" : "out");
  return source;
}

}  // namespace

ItemSource traced_lengths(const DataInputs& inputs, std::int64_t shortest_prompt) {
  const auto rows = std::make_shared<const TracedLengths>(inputs, shortest_prompt);
  const ItemSource traced{std::bind_front(&TracedLengths::read, rows), rows->bounds(), rows->describe(),
                          rows->file()};
  const TracePlan& plan = inputs.trace->plan();
  return plan.uses_inputs && plan.uses_outputs ? traced
                                               : partly_drawn(traced, inputs.plan, !plan.uses_inputs);
}

// With a chat template, the plan's API reads as chat even where the prompt is rendered to a completion's
// text.
bool sends_traced_images(const DataInputs& inputs) {
  return inputs.trace && inputs.trace->images() > 0 && takes_messages(inputs.plan.api.type) &&
         !inputs.plan.data.use_chat_template;
}

}  // namespace inferometer::workload
