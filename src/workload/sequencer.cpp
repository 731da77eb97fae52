#include "workload/sequencer.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

class StageSequencer final : public Sequencer {
 public:
  explicit StageSequencer(SequencerInputs inputs) : in_{std::move(inputs)}, id_{in_.first} {
    if (in_.stage.open_loop) arrivals_.emplace(*in_.stage.open_loop, in_.arrival_seed, id_.stage);
    if (in_.times) rows_ = in_.times->replay();
  }

  std::optional<Ticket> next() override {
    const Stage& stage = in_.stage;
    while (id_.index != stage.count) {
      Ticket ticket{.id = id_,
                    .due = next_due(),
                    .number = stage.first_number + id_.index * stage.number_step,
                    .part = in_.mix.choice(id_.stage, id_.index)};
      if (!stage.count && ticket.due && ticket.due >= stage.length) break;
      ++id_.index;
      std::optional<Item> item = in_.readers[ticket.part]->next();
      if (!item) continue;
      ticket.lengths = item->lengths;
      ticket.payload = std::move(item->payload);
      ticket.skipped_rows = item->skipped_rows;
      ticket.row = item->row;
      const std::uint64_t first_pass =
          first_passes_.try_emplace(ticket.part, item->pass.number).first->second;
      ticket.pass = {item->pass.number - std::min(first_pass, item->pass.number), item->pass.shares_system};
      return ticket;
    }
    return std::nullopt;
  }

 private:
  std::optional<Duration> next_due() {
    if (arrivals_) return arrivals_->next();
    if (!rows_) return std::nullopt;
    std::optional<TraceRow> row = rows_->next();
    if (!row && id_.phase == Phase::warmup) {
      // A warm-up that outlasts the trace starts it again, one mean gap later.
      const Duration length = in_.times->time_of(in_.times->size());
      lap_start_ += length + std::max<Duration>(length / static_cast<std::int64_t>(in_.times->size()), 1ms);
      rows_ = in_.times->replay();
      row = rows_->next();
    }
    if (!row) fail_as_changed(in_.times->plan().file);
    return lap_start_ + row->time;
  }

  SequencerInputs in_;
  RequestId id_;
  std::optional<schedule::Arrivals> arrivals_;
  std::unique_ptr<TraceRows> rows_;
  Duration lap_start_{};
  std::map<std::size_t, std::uint64_t> first_passes_;  // By part.
};

}  // namespace

std::unique_ptr<Sequencer> make_sequencer(SequencerInputs inputs) {
  return std::make_unique<StageSequencer>(std::move(inputs));
}

}  // namespace inferometer::workload
