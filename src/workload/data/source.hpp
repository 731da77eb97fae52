#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/plan.hpp"
#include "inferometer/tokenizer.hpp"
#include "workload/length_bounds.hpp"
#include "workload/text/random_text.hpp"
#include "workload/ticket.hpp"

// A data type has two halves: items, which are cheap and come in order, and their prompts, which are not.
namespace inferometer::workload {

class Trace;

struct Item {
  Lengths lengths;
  std::uint64_t line = 0;  // In the source's file; 0 without one.
};

class ItemReader {
 public:
  virtual ~ItemReader() = default;

  virtual std::optional<Item> next() = 0;
};

class ItemSource {
 public:
  virtual ~ItemSource() = default;

  // The same items at every call. The reader must not outlive this.
  virtual std::unique_ptr<ItemReader> read(std::uint32_t stage) const = 0;
  virtual LengthBounds bounds() const = 0;
  // Follows the name of the prompts, as in "of 512 tokens, 128 out".
  virtual std::string describe() const = 0;
  virtual std::string file() const { return {}; }
};

class PromptSource {
 public:
  virtual ~PromptSource() = default;

  // Any number of threads may call it at once.
  virtual CountedText make(const Ticket& ticket) const = 0;
  // The fewest tokens that a prompt can be made in. Absent if prompts come as they are, and cannot be cut.
  virtual std::optional<std::int64_t> shortest() const = 0;
};

struct DataSource {
  std::unique_ptr<const ItemSource> items;
  std::unique_ptr<const PromptSource> prompts;
};

struct DataInputs {
  const Plan& plan;
  const Tokenizer& tokenizer;
  std::shared_ptr<const Trace> trace;  // `data.trace`, or null.

  // A chat's special tokens come from the server's template.
  SpecialTokens special_tokens() const {
    return plan.api.type == ApiType::completion ? SpecialTokens::include : SpecialTokens::omit;
  }
};

DataSource make_data(const DataInputs& inputs);

// One for each DataType.
DataSource make_mock_data(const DataInputs& inputs);
DataSource make_random_data(const DataInputs& inputs);

}  // namespace inferometer::workload
