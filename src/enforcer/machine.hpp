#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "enforcer/distinct_strings.hpp"
#include "enforcer/frame.hpp"
#include "enforcer/interner.hpp"
#include "enforcer/tally.hpp"

namespace inferometer::enforcer {

// Runs a grammar on bytes. A level is a set of frames, one for each way to read the output so far. Frames
// that differ only in their parents are merged, so alternatives add up, and do not multiply with depth.
// Every frame can be finished: there are no dead ends.
class Machine final : public ByteMachine {
 public:
  explicit Machine(const Grammar& grammar);

  Level start() override;
  Level after(Level level, std::uint8_t byte) override;
  bool may_end(Level level) const override;
  std::uint32_t bytes_to_finish(Level level) override;
  Bytes next_bytes(Level level) const override;
  PlainRun plain_run(Level level) override;
  Bytes alike_bytes(Level level) const override;
  Level looser(Level level) override;
  Level copy_level(const ByteMachine& other, Level level) override;
  std::size_t bytes_used() const override {
    return levels_.bytes() + used_members_.bytes() + keys_.bytes() + distinct_.bytes_used();
  }
  std::size_t steps_taken() const override { return steps_; }

 private:
  struct Key {
    std::uint32_t member, first_byte;  // `none` if it may begin in several ways, escapes apart.

    bool operator==(const Key&) const = default;
    std::uint64_t hash() const { return member; }
  };

  void step(const Frame& frame, std::uint8_t byte);
  void step_text(const Frame& frame, std::uint8_t byte);
  void step_distinct_text(const Frame& frame, std::uint8_t byte);
  bool can_be_new(const Frame& text, DistinctStrings::List list);
  bool is_loosened(const Frame& frame) const;
  void step_array(Frame frame, const Node& node, std::uint8_t byte);
  void step_set(Frame frame, const Node& node, std::uint8_t byte);
  void step_chain(Frame frame, const Node& node, std::uint8_t byte);
  void step_object(Frame frame, const Node& node, std::uint8_t byte);
  void step_key(const Frame& frame, std::uint8_t byte);
  std::uint32_t key_of(const Node& node, std::uint32_t entry) const;
  Frame after_key(Frame frame, std::uint32_t entry);
  void open_key(Frame frame);
  bool opens_key(const Frame& frame) const;
  void each_frame(Level level, auto&& visit) const;
  std::optional<Frame> first_frame(std::uint32_t id, std::uint8_t byte) const;
  void begin(std::span<const std::uint32_t> nodes, const Frame& parent, std::uint8_t byte);
  void end(const Frame& frame);
  Level merge_next();
  void copy_details(const Machine& source, Frame& frame);
  Tally tally_of(const Frame& frame) const {
    return {grammar_, grammar_.nodes[frame.node], used_members_[frame.detail]};
  }
  std::uint32_t own_bytes(const Frame& frame);
  std::uint32_t size_of_required(const Frame& frame) const;
  std::uint32_t own_tallied_bytes(const Frame& frame, const Node& node) const;

  const Grammar& grammar_;
  Interner<Frame> levels_;
  Interner<std::uint32_t> used_members_;  // Tallies; the first is empty.
  Interner<Key> keys_;
  DistinctStrings distinct_;
  std::vector<std::uint32_t> distances_;  // By level; `none` until asked for.
  std::vector<Frame> next_, merged_, parents_;
  std::size_t steps_ = 0;
  struct Missing {
    std::uint32_t node = none, used = 0, size = 0;
  };
  mutable Missing missing_;
};

}  // namespace inferometer::enforcer
