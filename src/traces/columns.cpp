#include "traces/columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/csv.hpp"
#include "input/values.hpp"

namespace inferometer::workload {
namespace {

// As `column_key` gives them. The first that a file has is used.
const std::vector<std::string_view>& usual_names(Role role) {
  static const ByRole<std::vector<std::string_view>> names{{{
      {"timestamp", "arrivaltime", "arrival", "arrivedat", "relativetimestamp", "datetime", "starttime",
       "time", "ts", "created", "createdat", "responsecreated", "responsecreatedat", "requesttimestamp",
       "startedat", "msec", "timeiso8601", "timelocal"},
      {"contexttokens",
       "requesttokens",
       "inputlength",
       "inputtokens",
       "prompttokens",
       "inputlen",
       "promptlen",
       "promptlength",
       "numprefilltokens",
       "isl",
       "usageprompttokens",
       "usageinputtokens",
       "responseusageprompttokens",
       "responseusageinputtokens",
       "responsebodyusageprompttokens",
       "responsebodyusageinputtokens",
       "genaiusageinputtokens",
       "genaitokensinput",
       "llminputtoken",
       "llmprompttokens"},
      {"generatedtokens", "responsetokens", "outputlength", "outputtokens", "completiontokens", "outputlen",
       "numdecodetokens", "osl", "usagecompletiontokens", "usageoutputtokens",
       "responseusagecompletiontokens", "responseusageoutputtokens", "responsebodyusagecompletiontokens",
       "responsebodyusageoutputtokens", "genaiusageoutputtokens", "genaitokensoutput", "llmoutputtoken",
       "llmcompletiontokens"},
      {"hashids"},
      {"numimages"},
      {"textinput"},
      {"sessionid"},
      {"delay"},
      {"date"},
      {"cachereadinputtokens", "usagecachereadinputtokens", "responseusagecachereadinputtokens"},
      {"cachecreationinputtokens", "usagecachecreationinputtokens", "responseusagecachecreationinputtokens"},
  }}};
  return names[role];
}

std::string_view mapped_name(Role role, const TraceColumns& map) {
  return ByRole<std::string_view>{
      {map.timestamp, map.input_length, map.output_length, map.hash_ids, map.images}}[role];
}

// `column_key` would drop the micro sign, and leave seconds.
std::string key_with_unit(std::string_view name) {
  std::string text{name};
  for (const std::string_view micro : {"\u00B5", "\u03BC"}) {
    if (const std::size_t at = text.find(micro); at != std::string::npos) text.replace(at, micro.size(), "u");
  }
  return input::column_key(text);
}

bool has_name(Role role, std::string_view name, std::string_view key, std::string_view usual) {
  if (!key.starts_with(usual)) return false;
  const std::string_view rest = key.substr(usual.size());
  if (role == Role::time)
    return rest.empty() || rest == "utc" || unit_in_name(name) == unit_named(rest).value_or(0s);
  return rest.empty() || ((role == Role::input || role == Role::output) && rest == "tokens");
}

TraceFormat detect_format(const Header& header) {
  const std::string input = input::column_key(header.names[Role::input]);
  const bool usual_time = input::column_key(header.names[Role::time]) == "timestamp";
  if (input == "contexttokens") return TraceFormat::azure;
  if (usual_time && input == "requesttokens" &&
      input::column_key(header.names[Role::output]) == "responsetokens") {
    return TraceFormat::burst_gpt;
  }
  const bool has_content = header.columns[Role::hash_ids] || header.columns[Role::text];
  const bool has_turns = header.columns[Role::session] && input == "inputlength";
  return (has_content || has_turns) && (usual_time || !header.columns[Role::time]) ? TraceFormat::mooncake
                                                                                   : TraceFormat::generic;
}

bool is_needed(Role role, Names first_row, const Header& header, const TracePlan& plan) {
  if (!mapped_name(role, plan.columns).empty()) return true;
  if (role == Role::time) return plan.uses_times;
  if (plan.is_request_log && detect_format(header) == TraceFormat::generic) return false;  // A body will do.
  if (role == Role::input) return plan.uses_inputs && !header.columns[Role::text];
  if (role != Role::output || !plan.uses_outputs) return false;
  return detect_format(header) == TraceFormat::azure || has_stray_number(first_row, header.columns);
}

// A gateway's "timestamp" is often when it wrote the line, after the reply.
std::string_view arrival_column(Names names) {
  for (const std::string_view key : name_list("starttime", "startedat", "requesttimestamp", "msec")) {
    const auto found = std::ranges::find(names, key, input::column_key);
    if (found != names.end()) return trim(*found);
  }
  return {};
}

std::string listed(Names names) {
  std::string text;
  for (const std::string_view name : names) text += fmt::format("{}{}", text.empty() ? "" : ", ", name);
  return excerpt(text, 200);
}

Diagnostic describe_missing(std::span<const Role> roles, Names names, const TracePlan& plan,
                            std::uint64_t line) {
  std::string missing;
  for (const Role role : roles) {
    if (!missing.empty()) missing += role == roles.back() ? " or " : ", ";
    const std::string_view mapped = mapped_name(role, plan.columns);
    missing += mapped.empty() ? name_of(role) : mapped;
  }
  std::string hint = columns_hint(plan, roles);
  if (roles.front() == Role::output && plan.columns.output_length.empty()) hint += "; or give --output-len N";
  return {plan.file, line, fmt::format("there is no {} column among: {}", missing, listed(names)), hint};
}

}  // namespace

std::string columns_hint(const TracePlan& plan, std::span<const Role> roles) {
  std::string members;
  for (const Role role : roles)
    members += fmt::format(R"({}"{}": "NAME")", members.empty() ? "" : ", ", name_of(role));
  return fmt::format("name the columns with --{}.trace.columns '{{{}}}'", plan.uses_times ? "load" : "data",
                     members);
}

std::vector<std::size_t> columns_named(Role role, Names names, const TraceColumns& map) {
  std::vector<std::size_t> found;
  const auto find = [&](const auto& matches) {
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (matches(trim(names[column]))) found.push_back(column);
    }
    return !found.empty();
  };
  if (const std::string_view mapped = mapped_name(role, map); !mapped.empty()) {
    const std::string key = input::column_key(mapped);
    if (!find([&](std::string_view name) { return name == mapped; }) && !key.empty()) {
      find([&](std::string_view name) { return input::column_key(name) == key; });
    }
    return found;
  }
  std::vector<std::string> keys(names.size());
  std::ranges::transform(names, keys.begin(), key_with_unit);
  for (const std::string_view usual : usual_names(role)) {
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (has_name(role, trim(names[column]), keys[column], usual)) found.push_back(column);
    }
    if (!found.empty()) break;
  }
  return found;
}

bool has_stray_number(Names row, const ByRole<std::optional<std::size_t>>& columns) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (std::ranges::count(columns.values, column) == 0 &&
        input::parse_count(trim(row[column]), ',').problem.empty())
      return true;
  }
  return false;
}

Header read_header(Names names, Names first_row, const TracePlan& plan, std::uint64_t line) {
  const auto refuse = [&](std::string problem, std::string_view hint) {
    throw Error{Diagnostic{plan.file, line, std::move(problem), std::string{hint}}};
  };
  Header header;
  TraceColumns map = plan.columns;
  if (plan.is_request_log && map.timestamp.empty()) map.timestamp = arrival_column(names);
  for (const Role role : all_roles) {
    const std::vector<std::size_t> found = columns_named(role, names, map);
    if (found.empty()) continue;
    header.columns[role] = found.front();
    header.names[role] = trim(names[found.front()]);
    if (found.size() > 1)
      refuse(fmt::format("there is more than one {} column", header.names[role]), columns_hint(plan));
  }
  std::vector<Role> missing;
  for (const Role role : all_roles) {
    if (!header.columns[role] && is_needed(role, first_row, header, plan)) missing.push_back(role);
  }
  if (!missing.empty()) throw Error{describe_missing(missing, names, plan, line)};
  header.format = detect_format(header);
  const TraceFormat asked = from_name<TraceFormat>(plan.format).value_or(header.format);
  if (asked != header.format && asked != TraceFormat::generic && header.format != TraceFormat::generic) {
    refuse(fmt::format("these are the columns of {}, not of {}", name_of(header.format), name_of(asked)),
           "leave the trace's format unset");
  }
  header.format = asked;
  return header;
}

std::optional<Duration> unit_named(std::string_view word) {
  struct Unit {
    Duration length;
    std::array<std::string_view, 5> words;
  };
  constexpr std::array units{Unit{1s, {"s", "sec", "secs", "second", "seconds"}},
                             Unit{1ms, {"ms", "msec", "millis", "millisecond", "milliseconds"}},
                             Unit{1us, {"us", "usec", "micros", "microsecond", "microseconds"}},
                             Unit{1ns, {"ns", "nsec", "nanos", "nanosecond", "nanoseconds"}}};
  const std::string key = key_with_unit(word);
  for (const Unit& unit : units) {
    if (std::ranges::count(unit.words, key) > 0) return unit.length;
  }
  return std::nullopt;
}

// The unit must be a word of its own: "timestamps" is not in seconds.
std::optional<Duration> unit_in_name(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(")] ") + 1);
  if (input::column_key(name) == "relativetimestamp") return 1s;  // guidellm's.
  if (const std::size_t mark = name.find_last_of("_-.([/ "); mark != std::string_view::npos) {
    return unit_named(name.substr(mark + 1));
  }
  const std::size_t capital = name.find_last_of("MSUN");
  const bool starts_word = capital != std::string_view::npos && capital > 0 && name[capital - 1] >= 'a';
  return starts_word ? unit_named(name.substr(capital)) : std::nullopt;
}

}  // namespace inferometer::workload
