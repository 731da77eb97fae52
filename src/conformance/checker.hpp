#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/constraint.hpp"

// Says whether a reply has the form that was asked for. It shares no code with the enforcer, so that one
// mistake cannot hide on both sides.
namespace inferometer::conformance {

constexpr std::size_t max_constraint_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_reply_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_json_depth = 128;

struct Judgement {
  Conformance verdict = Conformance::valid;
  std::string problem;  // Empty if it is valid.
};

// A part of a constraint that cannot be checked. No reply that depends on it is called valid.
struct Gap {
  bool is_mistake = false;  // The constraint is malformed, and not just beyond this checker.
  std::string problem;
};

class Recogniser;
class Regex;
class Schema;

// For one thread at a time.
class Checker {
 public:
  // Takes any text: what is wrong with it shows in `gaps`.
  explicit Checker(const ReplyConstraint& constraint);
  Checker(Checker&&) noexcept;
  Checker& operator=(Checker&&) noexcept;
  ~Checker();

  const std::vector<Gap>& gaps() const { return gaps_; }

  // `met_limit` says that the token limit ended the reply.
  Judgement judge(std::string_view reply, bool met_limit);

 private:
  void read_schema(std::string_view text);
  void read_regex(std::string_view text);
  void read_choices(std::string_view text);
  void read_grammar(std::string_view text);
  Judgement judge_json(std::string_view reply, bool met_limit);
  Judgement judge_regex(std::string_view reply, bool met_limit) const;
  Judgement judge_choice(std::string_view reply, bool met_limit) const;
  Judgement judge_grammar(std::string_view reply, bool met_limit);

  std::vector<Gap> gaps_;
  // At most one of these four.
  std::unique_ptr<Schema> schema_;
  std::unique_ptr<Regex> regex_;
  std::vector<std::string> choices_;
  std::unique_ptr<Recogniser> grammar_;
};

}  // namespace inferometer::conformance
