#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace inferometer::metrics {

// The type of a failure for which the client had no port or descriptor.
constexpr std::string_view client_limit_error = "ClientLimitError";

struct ErrorGroup {
  std::string label;
  std::uint64_t count = 0;
  std::vector<std::string> messages;                            // Distinct, in the order first seen.
  std::map<std::string, std::vector<std::string>> session_ids;  // By message, one for each failure.
};

// Groups failures under inference-perf's labels, in bounded memory.
class ErrorTally {
 public:
  static constexpr std::size_t max_labels = 200;  // Later ones count as "other".
  static constexpr std::size_t max_message_bytes = 2000;
  static constexpr std::size_t max_session_ids = 100;  // For one message.

  explicit ErrorTally(std::size_t max_messages) : max_messages_{max_messages} {}

  // The session files have a failure under its type.
  enum class Under : std::uint8_t { label, type };
  void add(const RequestError& error, const std::string& session_id = {}, Under under = Under::label);
  void merge(const ErrorTally& other);

  // By falling count.
  std::vector<ErrorGroup> groups() const;

 private:
  struct Entry {
    std::uint64_t count = 0;
    std::map<std::string, std::size_t> message_order;
    std::map<std::string, std::vector<std::string>> session_ids;
  };

  Entry& count(const std::string& label, std::uint64_t failures);
  void keep(Entry& entry, const std::string& message) const;
  static void keep_session(Entry& entry, const std::string& message, const std::string& session_id);

  std::size_t max_messages_;
  std::map<std::string, Entry> entries_;
};

}  // namespace inferometer::metrics
