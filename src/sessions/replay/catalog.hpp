#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expr/lambda/filter.hpp"
#include "input/spool.hpp"
#include "model/plan.hpp"
#include "sessions/replay/records.hpp"
#include "sessions/source.hpp"

// What the sources of recorded sessions have in common: choosing, shuffling and repeating them.
namespace inferometer::workload {

struct RecordedSession {
  std::string id;
  RecordOrigin origin;
  std::vector<input::Spool::Place> pieces;
  bool is_gathered = false;  // From standard spans, of which each piece is a list.
  std::optional<std::string> fault;
};

class SessionCatalog : public SessionSource {
 public:
  std::optional<std::uint64_t> size() const final;
  SessionGraph make(const SessionKey& key) const final;
  std::string describe() const final;

 protected:
  explicit SessionCatalog(const Plan& plan);

  bool has_filter() const { return filter_.has_value(); }
  bool filter_reads(std::string_view key) const { return filter_->reads(key); }
  bool passes_filter(std::string_view record, const RecordOrigin& origin);
  void add(RecordedSession session) { sessions_.push_back(std::move(session)); }
  // After the last `add`. Throws Error if nothing can be replayed.
  void close();

  const RecordedSessionsPlan& plan() const { return plan_; }
  input::Spool& spool() { return spool_; }
  const input::Spool& spool() const { return spool_; }

 private:
  // The id, the turns and their content. `place` is the session's in the shuffled order.
  virtual SessionGraph build(const RecordedSession& session, std::uint64_t place) const = 0;

  const RecordedSessionsPlan& plan_;
  Seed seed_;
  std::optional<expr::lambda::Filter> filter_;
  input::Spool spool_;
  std::vector<RecordedSession> sessions_;
  std::uint64_t filtered_ = 0;
};

}  // namespace inferometer::workload
