#include "workload/striped.hpp"

#include <utility>

namespace inferometer::workload {
namespace {

std::uint64_t number_of(const Ticket& ticket) { return ticket.id.index; }
std::uint64_t number_of(const PlannedSession& session) { return session.number; }

template <class Base, class Item>
class Striped final : public Base {
 public:
  Striped(std::unique_ptr<Base> whole, const schedule::Stripe& stripe)
      : whole_{std::move(whole)}, stripe_{stripe} {}

  std::optional<Item> next() override {
    if (stripe_.is_empty()) return std::nullopt;  // The whole may be endless.
    while (true) {
      std::optional<Item> item = whole_->next();
      if (!item || stripe_.owns(number_of(*item))) return item;
    }
  }

 private:
  std::unique_ptr<Base> whole_;
  schedule::Stripe stripe_;
};

}  // namespace

std::unique_ptr<Sequencer> striped(std::unique_ptr<Sequencer> whole, const schedule::Stripe& stripe) {
  return std::make_unique<Striped<Sequencer, Ticket>>(std::move(whole), stripe);
}

std::unique_ptr<SessionSequencer> striped(std::unique_ptr<SessionSequencer> whole,
                                          const schedule::Stripe& stripe) {
  return std::make_unique<Striped<SessionSequencer, PlannedSession>>(std::move(whole), stripe);
}

}  // namespace inferometer::workload
