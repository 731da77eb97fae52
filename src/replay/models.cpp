#include "replay/models.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.hpp"
#include "traces/rows.hpp"

namespace inferometer::workload {
namespace {

bool lists(const ServerPlan& server, const std::string& model) {
  return std::ranges::any_of(server.listed_models,
                             [&](const std::string& id) { return is_listed_as(model, id); });
}

}  // namespace

std::string usual_logged_model(const DataPlan& data, const ServerPlan& server) {
  constexpr int rows_read = 1000;
  // A pipe can be read only once.
  if (data.type != DataType::request_log || !data.request_log.own_models || server.listed_models.size() < 2 ||
      !std::filesystem::is_regular_file(data.trace.value().file))
    return {};
  Findings findings{BadRows::skip};
  const auto rows = read_trace(input::open_bytes(data.trace->file), *data.trace, findings);
  std::map<std::string, int> counts{{"", 0}};
  for (int read = 0; read < rows_read; ++read) {
    const std::optional<TraceRow> row = rows->next();
    if (!row || !row->content || !row->content->logged) break;
    const LoggedRequest& request = *row->content->logged;
    if (request.api != ApiType::embeddings && lists(server, request.model)) ++counts[request.model];
  }
  return std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first;
}

std::string model_to_ask(const Plan& plan, const std::string& logged) {
  const ServerPlan& server = plan.server;
  if (!plan.data.request_log.own_models || logged.empty()) return {};
  if (server.listed_models.empty() || lists(server, logged)) return logged;
  if (server.names_model) return {};
  throw Error{
      fmt::format("the server does not list this row's model, \"{}\"", excerpt(logged, 200)),
      fmt::format("--model NAME sends such rows to NAME, such as \"{}\"; with --server.discover false "
                  "as well, they go as logged",
                  excerpt(server.model, 200))};
}

}  // namespace inferometer::workload
