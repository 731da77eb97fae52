#pragma once

#include "enforcer/schema/foreign.hpp"
#include "enforcer/schema/references.hpp"
#include "enforcer/schema/schema.hpp"

namespace inferometer::enforcer {

// Reads each schema of a document when it is first needed, so that one which nothing uses is never refused.
class SchemaReader {
 public:
  SchemaReader(std::string_view text, Budget& budget) : document_{parse_schema(text)}, budget_{budget} {}

  Term root() { return term_of(values_.front()); }
  const Schema& operator[](Term term) { return read(term, 0); }
  SchemaStore& store() { return store_; }

 private:
  Term term_of(const Json& json, std::size_t depth = 0);
  Term new_term(const Json& json, std::size_t depth);
  Terms terms_of(const Json& list);
  const Schema& read(Term term, std::size_t depth);
  void read_for_any_value(const Json& keyword, Schema& schema);
  void read_for_arrays(const Json& keyword, Schema& schema);
  void read_for_objects(const Json& keyword, Schema& schema);
  Term one_of_values(std::span<const Json* const> values);
  Term equal_to(const Json& container);

  json::Value document_;
  std::deque<Json> values_ = index_of(document_);
  Budget& budget_;
  References references_{values_.front(), budget_};
  ForeignKeywords foreign_{values_, references_};
  SchemaStore store_{budget_};
  enum class Progress : std::uint8_t { unread, under_way, read };
  struct Known {
    Term term = none;
    Progress progress = Progress::unread;
  };
  std::vector<Known> known_ = std::vector<Known>(values_.size());
};

}  // namespace inferometer::enforcer
