#include "traces/row_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "input/csv.hpp"
#include "prompts/lengths.hpp"

namespace inferometer::workload {
namespace {

constexpr std::int64_t max_images = 10'000;
constexpr std::size_t max_sessions = 250'000;

// Whole numbers stand for themselves, and any other name for its hash.
std::uint64_t id_of(std::string_view text) {
  std::uint64_t id = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), id);
  const std::string_view rest{stop, text.end()};
  const bool is_whole = rest.empty() || (rest.front() == '.' && rest.find_first_not_of('0', 1) > rest.size());
  return error == std::errc{} && is_whole ? id : Rng{0}.fork(text).next();
}

// "[7, 8, 9]", or in a table's cell also "7 8 9".
input::Parsed<std::vector<std::uint64_t>> parse_ids(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  constexpr auto is_gap = [](char c) {
    return c == ',' || c == ' ' || c == '"' || c == '\'' || c == ';' || c == '|' || (c >= '\t' && c <= '\r');
  };
  std::vector<std::uint64_t> ids;
  for (const auto* at = text.begin(); (at = std::find_if_not(at, text.end(), is_gap)) != text.end();) {
    const std::string_view id{at, std::find_if(at, text.end(), is_gap)};
    const bool is_nested = std::ranges::any_of(id, [](char c) { return c == '[' || c == ']' || c == '{'; });
    if (is_nested || id == "null" || id == "...") return {.problem = "is not a list of ids"};
    ids.push_back(id_of(id));
    at = id.end();
  }
  return {std::move(ids)};
}

// A cell that the run does not use is still checked, unless it is empty.
bool is_wanted(std::string_view cell, bool is_used) { return is_used || !cell.empty(); }

// "9:00:05", with no date before it.
bool is_time_of_day(std::string_view cell) {
  const std::size_t colon = cell.substr(0, 3).find(':');
  return colon != npos && input::is_digit(cell.front()) && cell.find(':', colon + 1) == colon + 3;
}

}  // namespace

RowReader::RowReader(const TracePlan& plan, Header header, Notation notation, Findings& findings)
    : plan_{plan},
      header_{std::move(header)},
      notation_{notation},
      findings_{findings},
      times_{plan, header_, notation.decimal_mark} {
  rename(Role::input, std::string{header_.names[Role::input]});
  findings_.has_times = header_.columns[Role::time].has_value();
}

void RowReader::rename(Role role, std::string_view name) {
  header_.names[role] = name;
  if (role == Role::input) leaves_out_cached_ = input::column_key(name).ends_with("inputtokens");
}

bool RowReader::leaves_out(const LogRow& row) {
  if (row.is_for_other_route()) {
    if (findings_.other_rows++ == 0) findings_.other_route = printable(excerpt(row.route(), 60));
  } else if (row.has_failed()) {
    ++findings_.failed_rows;
  } else if (row.was_cached()) {
    ++findings_.cached_rows;
  } else {
    return false;
  }
  return true;
}

std::variant<TraceRow, Diagnostic> RowReader::read_request(Cells cells, const LogRow& logged,
                                                           std::uint64_t line) {
  for (const Role role : {Role::input, Role::output}) {
    if (cells[role] == "-") cells[role] = {};
  }
  auto read_row = read(cells, line, false, {.inputs = false, .outputs = false});
  TraceRow* row = std::get_if<TraceRow>(&read_row);
  if (row == nullptr) return read_row;
  LogRow::Asked asked = logged.asked();
  if (!plan_.uses_inputs) asked.request.body.clear();
  if (plan_.uses_inputs && asked.request.body.empty() && cells[Role::input].empty()) {
    return Diagnostic{
        plan_.file, line,
        asked.problem.empty() ? "this row has neither a request's body nor its prompt's length"
                              : "this row has no prompt's length, and its body " + asked.problem,
        fmt::format("name its column with --{}.trace.columns.input_length or .body; or give --input-len N",
                    plan_.uses_times ? "load" : "data")};
  }
  auto content = std::make_shared<TraceContent>();
  content->logged = std::move(asked.request);
  content->logged->has_output = !cells[Role::output].empty();
  if (!content->logged->has_output) row->lengths.output = asked.output_limit;
  row->content = std::move(content);
  if (const std::optional<Duration> took = logged.time_since_arrival(header_.names[Role::time])) {
    // Or the requests that ended in one second would all start together.
    const bool is_whole = row->time % 1s == 0s && cells[Role::time].find('.') == npos;
    row->time += (is_whole ? from_seconds(Rng{line}.fork("second").uniform()) : 0s) - *took;
  }
  return read_row;
}

std::variant<TraceRow, Diagnostic> RowReader::read(const Cells& written, std::uint64_t line,
                                                   bool lacks_output) {
  return read(written, line, lacks_output, {plan_.uses_inputs, plan_.uses_outputs});
}

std::variant<TraceRow, Diagnostic> RowReader::read(const Cells& written, std::uint64_t line,
                                                   bool lacks_output, Uses uses) {
  Cells cells = written;
  cells[Role::time] = time_in(written, line);
  std::optional<Diagnostic> fault;
  const auto take = [&](Role role, auto parsed) {
    if (!parsed.problem.empty() && !fault)
      fault = {plan_.file, line, describe_cell(role, cells[role], parsed.problem)};
    return std::move(parsed.value);
  };
  const auto count = [&](Role role) {
    return take(role, input::parse_count(cells[role], notation_.separator));
  };
  const auto length = [&](Role role, bool is_used) {
    return is_wanted(cells[role], is_used) ? count(role) : 0;
  };

  TraceRow row{.time = last_time_, .line = line};
  if (cells[Role::time].empty() && plan_.uses_times && !cells[Role::delay].empty()) {
    row.time = take(Role::delay, after_last_turn(cells));
  } else if (is_wanted(cells[Role::time], plan_.uses_times)) {
    row.time = take(Role::time, times_.read(cells[Role::time], line));
  }
  // Where a row has both, its length is what was measured, and the text may be a stand-in.
  const bool is_text = cells[Role::input].empty() && !cells[Role::text].empty();
  row.lengths = {is_text ? 0 : length(Role::input, uses.inputs),
                 lacks_output ? default_output_tokens : length(Role::output, uses.outputs)};
  if (leaves_out_cached_)
    row.lengths.input += length(Role::cache_read, false) + length(Role::cache_write, false);
  const std::int64_t images = length(Role::images, false);
  if (images > max_images) take(Role::images, input::Parsed<int>{.problem = "is over the limit of 10,000"});
  if (uses.inputs && (is_text || images > 0 || !cells[Role::hash_ids].empty())) {
    auto content = std::make_shared<TraceContent>();
    content->images = images;
    if (is_text) content->text = cells[Role::text];
    if (!is_text) content->hash_ids = take(Role::hash_ids, parse_ids(cells[Role::hash_ids]));
    row.content = std::move(content);
  }
  if (fault) return std::move(*fault);
  return row;
}

bool RowReader::admit(const TraceRow& row, const Cells& cells) {
  if (findings_.detected.empty()) note_layout(row);
  last_time_ = row.time;
  if (row.time % 1s != 0s) findings_.in_whole_seconds = false;
  const bool is_logged = row.content && row.content->logged;
  // Gateways write zeros for a request that they refused.
  const bool is_zeros =
      row.lengths == Lengths{} && !cells[Role::input].empty() && !cells[Role::output].empty();
  if (is_zeros && header_.format == TraceFormat::generic) {
    ++findings_.failed_rows;
    return false;
  }
  if (is_logged) {
    const std::optional<ApiType> own = row.content->logged->api;
    const std::string_view api = own ? name_of(*own) : "";
    if (plan_.apis.empty() || std::ranges::count(plan_.apis, api) > 0) return true;
    if (findings_.other_rows++ == 0) findings_.other_route = own ? api : "that of api.type";
    return false;
  }
  if (plan_.uses_outputs && cells[Role::output].empty() && !std::exchange(warned_of_default_, true)) {
    findings_.add_warning(
        {plan_.file, row.line,
         fmt::format("rows without an output length, as this one, ask for {} tokens", default_output_tokens),
         "--output-len N sets the length of every reply"});
  }
  if (header_.format == TraceFormat::burst_gpt) {
    if (row.lengths.output == 0) ++findings_.failed_rows;
    return row.lengths.output > 0;
  }
  if (!cells[Role::session].empty()) note_turn(row, cells[Role::session]);
  return true;
}

std::string RowReader::describe_cell(Role role, std::string_view cell, std::string_view problem) const {
  const std::string_view name = header_.names[role].empty() ? name_of(role) : header_.names[role];
  if (cell.empty() && notation_.container == "JSON") return fmt::format("this row has no {}", name);
  return fmt::format("{} \"{}\" {}", name, excerpt(cell, 60), problem);
}

std::string_view RowReader::time_in(const Cells& cells, std::uint64_t line) {
  const std::string_view time = cells[Role::time];
  if (!is_time_of_day(time)) return time;
  if (!cells[Role::date].empty()) return joined_time_ = fmt::format("{} {}", cells[Role::date], time);
  // After a good row, this is the fault of one row and not of the table.
  if (header_.columns[Role::date] || !findings_.detected.empty()) return time;
  throw Error{Diagnostic{
      plan_.file, line,
      fmt::format("{} \"{}\" is a time of day without a date", header_.names[Role::time], excerpt(time, 60)),
      "name the column of dates Date, or write times as 2024-05-01 09:00:02"}};
}

input::Parsed<Duration> RowReader::after_last_turn(const Cells& cells) const {
  const input::Parsed<input::Billionths> milliseconds =
      input::parse_decimal(cells[Role::delay], notation_.decimal_mark);
  if (!milliseconds.problem.empty()) return {.problem = milliseconds.problem};
  const auto last = last_turns_.find(std::string{cells[Role::session]});
  if (last == last_turns_.end())
    return {.problem = "needs an earlier row with the same session_id, or a timestamp"};
  const input::Billionths time = last->second.count() + milliseconds.value / 1000;
  if (milliseconds.value < 0 || time > latest_trace_time.count()) return {.problem = "is out of range"};
  return {Duration{static_cast<std::int64_t>(time)}};
}

void RowReader::note_turn(const TraceRow& row, std::string_view session) {
  if (last_turns_.size() == max_sessions) last_turns_.clear();
  const bool is_first = last_turns_.insert_or_assign(std::string{session}, row.time).second;
  if (is_first || std::exchange(warned_of_turns_, true)) return;
  findings_.add_warning({plan_.file, row.line, "a session's turns are sent as separate requests",
                         "a turn carries no earlier turn and waits for no reply; "
                         "a delay counts from when the turn before it was due"});
}

void RowReader::note_layout(const TraceRow& row) {
  findings_.is_generic = header_.format == TraceFormat::generic;
  std::string columns = joined_time_.empty() ? "" : header_.names[Role::date];
  for (const Role role : {Role::time, Role::input, Role::output, Role::hash_ids, Role::images, Role::text}) {
    if (header_.columns[role]) columns += (columns.empty() ? "" : ", ") + header_.names[role];
  }
  findings_.detected =
      fmt::format("{} {} ({}), {}", reads_requests() ? "request log in" : name_of(header_.format),
                  notation_.container, columns, times_.describe());
  if (plan_.time_unit && times_.reads_dates()) {
    findings_.add_warning({plan_.file, row.line, "time_unit has no effect, as the times are dates"});
  }
}

}  // namespace inferometer::workload
