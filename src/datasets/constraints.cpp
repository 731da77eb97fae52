#include "datasets/constraints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "conformance/checker.hpp"
#include "input/bytes.hpp"
#include "model/dialect.hpp"

namespace inferometer::workload {
namespace {

namespace fs = std::filesystem;
using Shared = std::shared_ptr<const ReplyConstraint>;

constexpr std::size_t max_folder_bytes = std::size_t{256} << 20U;
constexpr std::size_t most_warnings = 5;

// Throws BadRow.
Shared schema_of(const json::Value& value, std::string name) {
  if (!value.is_object()) throw BadRow{fmt::format("{} is not a JSON object", excerpt(value.json(), 40))};
  std::string text = value.json();
  if (text.size() > conformance::max_constraint_bytes) throw BadRow{"it is over the limit of 4 MiB"};
  return std::make_shared<ReplyConstraint>(
      ReplyConstraint{ConstraintKind::schema, std::move(text), std::move(name)});
}

Shared read_schema_file(const fs::path& path, std::string name) {
  try {
    const std::optional<std::string> text = input::read_text(path, conformance::max_constraint_bytes);
    if (!text) throw BadRow{"it is over the limit of 4 MiB"};
    return schema_of(parse_json(*text), std::move(name));
  } catch (const BadRow& bad) {
    throw Error{Diagnostic{.file = path,
                           .problem = fmt::format("bad schema: {}", bad.what()),
                           .hint = "a file of api.structured_output.schema_path holds one JSON Schema"}};
  }
}

std::vector<fs::path> list_schema_files(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (fs::recursive_directory_iterator at{folder}, end; at != end; ++at) {
      if (at->path().filename().string().starts_with('.')) {
        at.disable_recursion_pending();
      } else if (!at->is_directory() && equal_ignoring_case(at->path().extension().string(), ".json")) {
        files.push_back(at->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error{Diagnostic{.file = folder, .problem = "cannot list: " + error.code().message()}};
  }
  if (files.empty()) throw Error{Diagnostic{.file = folder, .problem = "this folder has no .json files"}};
  std::ranges::sort(files);
  return files;
}

Diagnostic gap_warning(const fs::path& file, const conformance::Gap& gap) {
  return {.file = file, .problem = "this schema leaves replies unchecked: " + gap.problem};
}

// Collections from the wild hold some odd schemas, which are no reason to refuse the others.
std::vector<Shared> read_schema_folder(const fs::path& folder) {
  std::vector<Shared> schemas;
  std::size_t bytes = 0;
  std::size_t with_gaps = 0;
  for (const fs::path& file : list_schema_files(folder)) {
    schemas.push_back(read_schema_file(file, file.lexically_relative(folder)));
    bytes += schemas.back()->text.size();
    if (bytes > max_folder_bytes)
      throw Error{Diagnostic{.file = folder, .problem = "these schemas are over the limit of 256 MiB"}};
    const conformance::Checker checker{*schemas.back()};
    if (!checker.gaps().empty() && ++with_gaps <= most_warnings)
      log::warning(gap_warning(file, checker.gaps().front()));
  }
  if (with_gaps > most_warnings) {
    log::warning(
        {.file = folder, .problem = fmt::format("so do {} more", with_commas(with_gaps - most_warnings))});
  }
  return schemas;
}

std::vector<Shared> read_schemas(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return read_schema_folder(path);
  const Shared schema = read_schema_file(path, path.filename());
  const conformance::Checker checker{*schema};
  for (const conformance::Gap& gap : checker.gaps()) {
    if (gap.is_mistake) throw Error{Diagnostic{.file = path, .problem = "bad schema: " + gap.problem}};
    log::warning(gap_warning(path, gap));
  }
  return {schema};
}

// Servers cache by a schema's text, and a title changes that without changing which replies fit.
Shared with_own_title(const ReplyConstraint& schema, std::uint64_t mark) {
  json::Value value = parse_json(schema.text);
  auto title = std::ranges::find(value.children, "title", &json::Value::key);
  if (title == value.children.end()) title = value.children.insert(title, {.key = "title", .text = "Reply"});
  title->kind = json::Value::Kind::text;
  title->text += fmt::format("_{:016x}", mark);
  return std::make_shared<ReplyConstraint>(ReplyConstraint{schema.kind, value.json(), schema.name});
}

}  // namespace

Constraints::Constraints(const Plan& plan)
    : plan_{plan.api.structured_output},
      seed_{plan.seed},
      name_space_{plan.load.cache.mode == CacheMode::fresh ? plan.load.cache.name_space : 0} {
  if (!plan_) return;
  plan_->style = constraint_style(plan.api, plan.server);
  if (plan_->constraint) in_turn_ = {std::make_shared<ReplyConstraint>(*plan_->constraint)};
  if (!plan_->schema_path.empty()) in_turn_ = read_schemas(plan_->schema_path);
}

std::string Constraints::describe() const {
  if (!plan_) return {};
  std::string what = "their row's schema";
  if (in_turn_.size() == 1) what = fmt::format("a {}", name_of(in_turn_.front()->kind));
  if (in_turn_.size() > 1) what = count_of(in_turn_.size(), "schema") + " in turn";
  return fmt::format("; {}replies held to {}{} (style {})",
                     plan_->ratio < 1 ? fmt::format("{:g}% of ", 100 * plan_->ratio) : "", what,
                     plan_->fresh ? ", fresh each time" : "", name_of(*plan_->style));
}

void Constraints::apply(Request& request) const {
  if (!plan_) return;
  const RequestId& id = request.id;
  Rng rng = rng_for(seed_, "constraint", id.stage).fork(name_of(id.phase)).fork(id.index);
  if (!in_turn_.empty()) request.constraint = in_turn_[id.index % in_turn_.size()];
  if (rng.uniform() >= plan_->ratio) request.constraint.reset();
  if (request.constraint && plan_->fresh)
    request.constraint = with_own_title(*request.constraint, rng.next() ^ name_space_);
}

Shared take_schema(json::Value& row, const std::string& column, std::string name) {
  const auto found = std::ranges::find(row.children, column, &json::Value::key);
  if (found == row.children.end()) {
    throw BadRow{fmt::format("it has no column \"{}\", which api.structured_output.schema_column names",
                             excerpt(column, 40))};
  }
  const json::Value value = std::move(*found);
  row.children.erase(found);
  if (is_blank(value)) return nullptr;
  try {
    return schema_of(value.is_text() ? parse_json(value.text) : value, std::move(name));
  } catch (const BadRow& bad) {
    throw BadRow{fmt::format("\"{}\" holds no schema: {}", excerpt(column, 40), bad.what())};
  }
}

}  // namespace inferometer::workload
