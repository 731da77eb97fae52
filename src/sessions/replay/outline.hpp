#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sessions/graph.hpp"

// A recorded session without its text, from which its graph follows. Equal messages have one number.
namespace inferometer::workload {

constexpr std::size_t max_session_calls = 20'000;

struct CallOutline {
  std::string id;
  Duration start{}, end{};  // From the first call's start.
  std::vector<std::uint32_t> messages;
  std::vector<std::uint32_t> causes;               // Calls whose output its messages hold, in order.
  bool is_for_user = true, is_structured = false;  // As in Turn.
};

struct SessionOutline {
  std::vector<CallOutline> calls;                   // By start.
  std::vector<std::vector<std::uint32_t>> authors;  // For each message, the calls whose very reply it is.
};

std::vector<Turn> link_calls(const SessionOutline& outline, Duration max_wait);

// Those of a call's messages that go into its TurnContent.
std::vector<std::uint32_t> unshared_messages(const CallOutline& call, const Turn& turn);

// Throws BadRow.
void check_call_count(std::size_t calls);

}  // namespace inferometer::workload
