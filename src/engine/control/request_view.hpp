#pragma once

#include <vector>

#include "expr/jmespath/expression.hpp"
#include "model/record.hpp"

namespace inferometer::engine {

// Shows a finished request as the JSON that inference-perf's breakers see. It leaves out the costly members
// that no expression can reach.
class RequestView {
 public:
  explicit RequestView(const std::vector<expr::jmespath::Reach>& reached);

  bool needs_bodies() const { return request_data_ || response_data_ || server_usage_ || response_chunks_; }

  expr::jmespath::Value of(const Record& record) const;

 private:
  expr::jmespath::Value info(const Record& record) const;
  expr::jmespath::Value response_metrics(const Record& record) const;

  bool request_data_, response_data_, error_, info_;
  bool server_usage_, response_chunks_, chunk_times_, token_times_;
};

}  // namespace inferometer::engine
