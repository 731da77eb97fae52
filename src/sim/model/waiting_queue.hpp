#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/model/task.hpp"

namespace inferometer::sim {

// The tasks without a slot, in order of arrival, and the adapters whose places they may have to wait for.
class WaitingQueue {
 public:
  enum class Order : std::uint8_t { arrival, loaded_adapters_first };

  struct Turn {
    Task* task = nullptr;
    Instant at = Instant::max();
  };

  WaitingQueue(std::int64_t adapter_slots, Order order) : adapter_slots_{adapter_slots}, order_{order} {}

  void add(Task& task, Instant ready);
  void remove(Task& task);
  std::int64_t size() const { return size_; }

  // Who would take a slot that is free from `free_since`, and when.
  Turn next(Instant free_since) const;

  // A running task keeps its adapter loaded.
  void hold_adapter(const std::string& name, Instant at);
  void release_adapter(const std::string& name, Instant at);

  std::vector<std::string> running_adapters() const;
  std::vector<std::string> waiting_adapters() const;

 private:
  struct Adapter {
    std::int64_t users = 0;
    Instant loaded_at, idle_since;
  };
  using Adapters = std::map<std::string, Adapter>;

  Adapters::const_iterator longest_idle() const;
  std::optional<Instant> usable_since(const std::string& adapter) const;

  std::int64_t adapter_slots_;
  Order order_;
  std::map<std::string, Timetable> by_adapter_;  // So that no choice scans the tasks that cannot start.
  Adapters loaded_;
  std::int64_t size_ = 0;
};

}  // namespace inferometer::sim
