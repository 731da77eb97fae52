#include "sim/model/waiting_queue.hpp"

#include <algorithm>
#include <tuple>

namespace inferometer::sim {

void WaitingQueue::add(Task& task, Instant ready) {
  task.place = by_adapter_[task.demand.adapter].emplace(ready, &task);
  ++size_;
}

void WaitingQueue::remove(Task& task) {
  const auto line = by_adapter_.find(task.demand.adapter);
  line->second.erase(task.place);
  if (line->second.empty()) by_adapter_.erase(line);
  --size_;
}

WaitingQueue::Turn WaitingQueue::next(Instant free_since) const {
  Turn turn;
  std::tuple best{Instant::max(), true, Instant::max()};
  for (const auto& [adapter, line] : by_adapter_) {
    const std::optional<Instant> usable = usable_since(adapter);
    if (!usable) continue;
    const auto& [ready, task] = *line.begin();
    const bool yields =
        order_ == Order::loaded_adapters_first && !adapter.empty() && !loaded_.contains(adapter);
    const std::tuple rank{std::max({ready, free_since, *usable}), yields, ready};
    if (rank >= best) continue;
    best = rank;
    turn = {task, std::get<0>(rank)};
  }
  return turn;
}

std::optional<Instant> WaitingQueue::usable_since(const std::string& adapter) const {
  if (const auto found = loaded_.find(adapter); found != loaded_.end()) return found->second.loaded_at;
  if (adapter.empty() || std::ssize(loaded_) < adapter_slots_) return Instant::min();
  const auto idle = longest_idle();
  return idle == loaded_.end() ? std::nullopt : std::optional{idle->second.idle_since};
}

WaitingQueue::Adapters::const_iterator WaitingQueue::longest_idle() const {
  const auto found = std::ranges::min_element(
      loaded_, {}, [](const auto& entry) { return std::pair{entry.second.users, entry.second.idle_since}; });
  return found != loaded_.end() && found->second.users == 0 ? found : loaded_.end();
}

void WaitingQueue::hold_adapter(const std::string& name, Instant at) {
  if (name.empty()) return;
  if (!loaded_.contains(name) && std::ssize(loaded_) == adapter_slots_) loaded_.erase(longest_idle());
  ++loaded_.try_emplace(name, Adapter{.loaded_at = at}).first->second.users;
}

void WaitingQueue::release_adapter(const std::string& name, Instant at) {
  if (name.empty()) return;
  Adapter& adapter = loaded_.at(name);
  --adapter.users;
  adapter.idle_since = std::max(adapter.idle_since, at);
}

std::vector<std::string> WaitingQueue::running_adapters() const {
  std::vector<std::string> names;
  for (const auto& [name, adapter] : loaded_) {
    if (adapter.users > 0) names.push_back(name);
  }
  return names;
}

std::vector<std::string> WaitingQueue::waiting_adapters() const {
  std::vector<std::string> names;
  for (const auto& [name, line] : by_adapter_) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

}  // namespace inferometer::sim
