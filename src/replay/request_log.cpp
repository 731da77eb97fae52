#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/row_source.hpp"
#include "replay/models.hpp"
#include "traces/trace.hpp"

// The data type `request_log`: each row is sent with its own body, or with text made to its length.
namespace inferometer::workload {
namespace {

// Each has a report file and a tally, and a gateway may know a million users.
constexpr std::size_t most_tenants_named = 100;
// For a reply whose length the log does not have, and whose request set no limit.
constexpr std::int64_t usual_allowance = 1024;

struct LoggedPayload final : Payload {
  Request request;
  bool needs_text = false;
};

// Reports are passed around, and an e-mail address is a person's.
std::string reported_name(const std::string& tenant) {
  return tenant.find('@') == npos ? tenant : fmt::format("user-{:08x}", Rng{0}.fork(tenant).next() >> 32U);
}

Request request_of_body(const std::string& body, ApiType api) {
  const std::string route{traits_of(api).route};
  Row row = read_row(json::object({{"url", json::text(route)}, {"body", parse_json(body)}}), {}, "");
  Request request{.fields = std::move(row.fields), .media = std::move(row.media)};
  if (takes_messages(api)) {
    if (row.messages.empty()) throw BadRow{"it has no messages for " + route};
    request.messages = std::move(row.messages);
  } else if (!row.ids.empty()) {
    request.prompt_ids = std::move(row.ids);
  } else if (row.kind == Row::Kind::prompt) {
    request.prompt = text_of(row.messages.back());
  } else {
    throw BadRow{"it has messages, which do not go to " + route};
  }
  return request;
}

class RequestLog {
 public:
  explicit RequestLog(const DataInputs& inputs)
      : plan_{inputs.plan},
        trace_{inputs.trace},
        tokenizer_{inputs.tokenizer},
        text_{inputs.random_text(inputs.plan.seed)},
        specials_{inputs.special_tokens() == SpecialTokens::omit
                      ? count_tokens(tokenizer_, "", SpecialTokens::include)
                      : 0},
        template_tokens_{inputs.template_tokens},
        shortest_{text_.shortest() + inputs.wrapper_tokens} {
    survey();
  }

  std::unique_ptr<ItemReader> read(std::uint32_t /*stage*/) const {
    return stream_of([this, rows = trace_->replay(), index = std::uint64_t{0}]() mutable {
      const std::optional<TraceRow> row = rows->next();
      return row ? std::optional{item_of(*row, index++)} : std::nullopt;
    });
  }

  Request make(const Ticket& ticket) const {
    const auto& payload = dynamic_cast<const LoggedPayload&>(*ticket.payload);
    Request request = payload.request;
    if (!payload.needs_text) return request;
    // A prediction needs only to tell it from others.
    const bool is_stand_in = plan_.fleet && !plan_.data.use_chat_template;
    Request made = text_request(*request.api,
                                is_stand_in ? CountedText{std::to_string(ticket.number), ticket.lengths.input}
                                            : text_.make(ticket.number, ticket.lengths.input));
    request.prompt = std::move(made.prompt);
    request.messages = std::move(made.messages);
    request.prompt_tokens = made.prompt_tokens;
    return request;
  }

  bool has_bodies() const { return bodies_ > 0; }
  std::int64_t shortest() const { return text_.shortest(); }

  std::string describe() const {
    std::string text = fmt::format("from {} of {}", count_of(trace_->size(), "row"), trace_->describe());
    if (const auto& lengths = plan_.data.input_length) {
      text += fmt::format(", made to {} tokens", describe_range(*lengths));
    } else if (bodies_ == 0) {
      text += ", made to its lengths";
    }
    if (bodies_ > 0 && bodies_ < trace_->size())
      text += fmt::format(", {} made to their lengths", with_commas(trace_->size() - bodies_));
    if (!trace_->left_out().empty()) text += fmt::format(" (left out: {})", trace_->left_out());
    return text;
  }

 private:
  ApiType api_of(const LoggedRequest& logged) const { return logged.api.value_or(plan_.api.type); }

  // Reads every row, so that a mistake shows before the run.
  void survey() {
    std::unordered_map<std::string, std::uint64_t> tenants;
    std::set<ApiType> apis;
    std::uint64_t without_output = 0;
    for (const auto rows = trace_->replay(); const std::optional<TraceRow> row = rows->next();) {
      const LoggedRequest& logged = *row->content->logged;
      apis.insert(api_of(logged));
      if (!logged.tenant.empty()) ++tenants[logged.tenant];
      if (!logged.has_output && traits_of(api_of(logged)).generates()) ++without_output;
      if (!logged.body.empty()) ++bodies_;
      if (!models_.contains(logged.model)) add_model(logged.model, row->line);
      static_cast<void>(try_body(*row));
    }
    has_several_routes_ = apis.size() > 1;
    name_busiest(tenants);
    if (without_output > 0 && !plan_.data.output_length) {
      log::warning(
          {.file = file(),
           .problem =
               fmt::format("{} no output length, so the model decides where those replies end",
                           without_output == 1 ? "1 row has" : with_commas(without_output) + " rows have"),
           .hint = fmt::format("the limit is the request's own, or {}; --output-len N sets every length",
                               with_commas(usual_allowance))});
    }
  }

  void add_model(const std::string& logged, std::uint64_t line) {
    try {
      const std::string& asked = models_[logged] = model_to_ask(plan_, logged);
      if (asked.empty() && !logged.empty() && models_.size() <= 10) {
        log::info(fmt::format(R"({}: rows for "{}" go to "{}")", file(), excerpt(logged, 200),
                              excerpt(plan_.server.model, 200)));
      }
    } catch (const Error& error) {
      const Diagnostic& fault = error.diagnostics().front();
      throw Error{Diagnostic{file(), line, fault.problem, fault.hint}};
    }
  }

  void name_busiest(const std::unordered_map<std::string, std::uint64_t>& tenants) {
    std::vector<std::pair<std::uint64_t, std::string_view>> ranked;
    ranked.reserve(tenants.size());
    for (const auto& [name, rows] : tenants) ranked.emplace_back(rows, name);
    std::ranges::sort(ranked, std::greater{});
    ranked.resize(std::min(ranked.size(), most_tenants_named));
    for (const auto& [rows, name] : ranked) named_tenants_.emplace(name);
  }

  // Absent for a bad row that is skipped.
  std::optional<Request> try_body(const TraceRow& row) const try {
    const LoggedRequest& logged = *row.content->logged;
    return logged.body.empty() ? Request{} : request_of_body(logged.body, api_of(logged));
  } catch (const BadRow& bad) {
    meet_bad_row(file(), row.line, bad, plan_.data.dataset.bad_rows, has_named_bad_row_);
    return std::nullopt;
  }

  Item item_of(const TraceRow& row, std::uint64_t index) const {
    std::optional<Request> asked = try_body(row);
    if (!asked) return {.line = row.line, .skipped_rows = {.bad = 1}, .is_left_out = true};
    const LoggedRequest& logged = *row.content->logged;
    const ApiType api = api_of(logged);
    auto payload = std::make_shared<LoggedPayload>();
    payload->needs_text = logged.body.empty();
    Request& request = payload->request = std::move(*asked);
    address(request, logged);
    const SpecialTokens special = takes_messages(api) ? SpecialTokens::omit : SpecialTokens::include;
    const std::int64_t input =
        payload->needs_text ? text_length(row, api, index) : prompt_length(request, tokenizer_, special);
    request.prompt_tokens = input;
    request.may_stop_early = !logged.has_output && !plan_.data.output_length;
    const std::int64_t output = traits_of(api).generates() ? output_length(row, input, index) : 1;
    return {.lengths = {input, output},
            .line = row.line,
            .payload = std::move(payload),
            .bytes = logged.body.size()};
  }

  void address(Request& request, const LoggedRequest& logged) const {
    request.api = api_of(logged);
    const auto model = models_.find(logged.model);
    if (model == models_.end()) fail_as_changed(file());
    request.model = model->second;
    if (models_.size() > 1) request.tags.model = logged.model;
    if (has_several_routes_) request.tags.route = name_of(*request.api);
    if (logged.tenant.empty()) return;
    request.tags.tenant = named_tenants_.contains(logged.tenant) ? reported_name(logged.tenant) : "(others)";
    const std::string& chosen = plan_.data.request_log.tenant_header;
    if (const std::string& header = chosen.empty() ? logged.tenant_header : chosen; !header.empty())
      request.headers.push_back({header, logged.tenant});
  }

  // A logged length is the server's count, which has its chat template and special tokens.
  std::int64_t text_length(const TraceRow& row, ApiType api, std::uint64_t index) const {
    if (const auto& lengths = plan_.data.input_length)
      return std::max(sample(*lengths, rng_for(plan_.seed, "input length", index)), shortest_);
    const std::int64_t added = takes_messages(api) ? template_tokens_ : specials_;
    return std::max(row.lengths.input - added, shortest_);
  }

  std::int64_t output_length(const TraceRow& row, std::int64_t input, std::uint64_t index) const {
    if (const auto& lengths = plan_.data.output_length)
      return sample(*lengths, rng_for(plan_.seed, "output length", index));
    if (row.content->logged->has_output) return std::max<std::int64_t>(row.lengths.output, 1);
    const std::int64_t allowance = row.lengths.output > 0 ? row.lengths.output : usual_allowance;
    if (!plan_.server.max_model_len) return allowance;
    // No reply could pass the context's end, and a server refuses a limit that does. Tools and a template of
    // many messages are not in `input`.
    const std::int64_t room = *plan_.server.max_model_len - input - template_tokens_;
    return std::clamp<std::int64_t>(room * 3 / 4, 1, allowance);
  }

  const std::string& file() const { return trace_->plan().file; }

  const Plan& plan_;
  std::shared_ptr<const Trace> trace_;
  Tokenizer tokenizer_;
  RandomText text_;
  std::int64_t specials_;  // Those that `text_` does not count.
  std::int64_t template_tokens_, shortest_;
  std::map<std::string, std::string> models_;  // What is asked for, by what was logged.
  std::set<std::string> named_tenants_;
  std::uint64_t bodies_ = 0;
  bool has_several_routes_ = false;
  mutable std::atomic<bool> has_named_bad_row_ = false;
};

}  // namespace

DataSource make_request_log_data(const DataInputs& inputs) {
  if (!inputs.trace->has_requests()) return make_random_data(inputs);  // A public trace.
  const auto log = std::make_shared<const RequestLog>(inputs);
  // Only a tokenizer can tell whether a body fits, so where the context is known, each row is looked at.
  const Lengths least{log->shortest() + inputs.wrapper_tokens, 1};
  const LengthBounds unknown{least,
                             {std::max(least.input, inputs.trace->bounds().most.input), 1},
                             std::numeric_limits<std::int32_t>::max()};
  return {{std::bind_front(&RequestLog::read, log), unknown, log->describe(), inputs.trace->plan().file},
          {.make = std::bind_front(&RequestLog::make, log),
           .shortest = log->has_bodies() ? std::nullopt : std::optional{log->shortest()},
           .start_differently = !log->has_bodies()}};
}

}  // namespace inferometer::workload
