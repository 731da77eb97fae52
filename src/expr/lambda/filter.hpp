#pragma once

#include <memory>
#include <string_view>

// A Python lambda over a record, such as `lambda x: x.get('max_tokens', 0) < 9000`. It is parsed and
// interpreted, and can reach nothing but that record.
namespace inferometer::expr::lambda {

struct Node;

class Filter {
 public:
  // Throws an Error that gives the place of the fault.
  explicit Filter(std::string_view source);

  // False if the value of this member of the record cannot change the answer.
  bool reads(std::string_view key) const;

  // Throws Error where Python would raise, and past the limit on work.
  bool keeps(std::string_view record_json) const;

 private:
  std::shared_ptr<const Node> body_;
};

}  // namespace inferometer::expr::lambda
