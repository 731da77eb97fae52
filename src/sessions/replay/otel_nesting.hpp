#pragma once

#include <map>
#include <set>
#include <string>

#include "sessions/replay/otel_calls.hpp"

namespace inferometer::workload {

// A framework and the client library under it may each record the same call, one span inside the other.
class NestedCalls {
 public:
  // Takes every span, since others may lie between the two.
  void add(const json::Value& span, SpanLayout layout);
  void close();  // After the last.
  // Leaves one span of each call among the record's.
  void remove_copies(json::Value& record) const;

 private:
  struct Span {
    std::string parent;
    bool is_call = false, names_session = false;
    WallTime start, end;
  };

  // The key of the call around this one; empty if there is none.
  std::string call_around(const Span& inner) const;

  std::map<std::string, Span> spans_;
  std::set<std::string> copies_;
};

}  // namespace inferometer::workload
