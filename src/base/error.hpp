#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace inferometer {

// Says where, what, and what to do. An empty `file` or a zero `line` is left out when printed.
struct Diagnostic {
  std::string file;
  std::uint64_t line = 0;
  std::string problem;
  std::string hint;
};

// "run.yaml:12: error: ...\n  hint: ...", safe to print on a terminal.
std::string render(const Diagnostic& diagnostic, std::string_view severity);

// Bad input or a failed set-up. A failed request is a result to record, never an Error.
class Error : public std::runtime_error {
 public:
  explicit Error(std::vector<Diagnostic> diagnostics);
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::string problem, std::string hint = {});

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

// The command line itself is wrong.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The system's text for an errno value.
std::string describe_errno(int code);

}  // namespace inferometer
