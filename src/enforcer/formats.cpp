#include <fmt/core.h>

#include <map>

#include "enforcer/regex.hpp"

namespace inferometer::enforcer {
namespace {

std::string date() {
  const std::string year = R"(([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9]))";
  const std::string by_four = "(0[48]|[2468][048]|[13579][26])";
  const std::string day =
      R"(((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))";
  return fmt::format(R"(({0}-{1}|(\d\d{2}|{2}00)-02-29))", year, day, by_four);
}

std::string ipv6(const std::string& ipv4) {
  const std::string group = "[0-9a-fA-F]{1,4}";
  std::string forms = fmt::format("({0}:){{7}}{0}|({0}:){{6}}{1}", group, ipv4);
  for (int before = 0; before <= 7; ++before) {
    const std::string head = before == 0 ? "" : fmt::format("({0}:){{{1}}}{0}", group, before - 1);
    forms += fmt::format("|{}::", head);
    if (before <= 6) forms += fmt::format("|{0}::({1}:){{0,{2}}}{1}", head, group, 6 - before);
    if (before <= 5) forms += fmt::format("|{}::({}:){{0,{}}}{}", head, group, 5 - before, ipv4);
  }
  return forms;
}

std::map<std::string_view, std::string> make_formats() {
  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string clock = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
  const std::string ipv4 = fmt::format(R"(({0}\.){{3}}{0})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))");
  const std::string short_label = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,39}[a-zA-Z0-9])?";
  const std::string atom = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+";
  const std::string plain = "([a-zA-Z0-9._~!$&'()*+,;=-]|%[0-9a-fA-F]{2})";
  const std::string path = fmt::format("({}|[:@])", plain);
  const std::string authority = fmt::format(R"(//(({0}|:)*@)?{0}*(:\d*)?(/{1}*)*)", plain, path);
  const std::string query = fmt::format(R"((\?({0}|[/?])*)?(#({0}|[/?])*)?)", path);
  const std::string uri =
      fmt::format("[a-zA-Z][a-zA-Z0-9+.-]*:({0}|/?({1}+(/{1}*)*)?){2}", authority, path, query);
  const std::string relative =
      fmt::format("({0}|/({1}+(/{1}*)*)?|({2}|@)+(/{1}*)*)?{3}", authority, path, plain, query);
  const std::string hex = "[0-9a-fA-F]";
  return {{"date", date()},
          {"time", time},
          {"date-time", date() + "T" + time},
          {"duration", fmt::format(R"(P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({0})?|{0}|\d+W))", clock)},
          {"email", fmt::format(R"({0}(\.{0})*@({1}\.){{1,5}}[a-zA-Z]{{2,24}})", atom, short_label)},
          {"hostname", fmt::format(R"({0}(\.{0}){{0,5}})", short_label)},
          {"ipv4", ipv4},
          {"ipv6", ipv6(ipv4)},
          {"uri", uri},
          {"uri-reference", uri + "|" + relative},
          {"uuid", fmt::format("{0}{{8}}(-{0}{{4}}){{3}}-{0}{{12}}", hex)},
          {"uuid4", fmt::format("{0}{{8}}-{0}{{4}}-4{0}{{3}}-[89abAB]{0}{{3}}-{0}{{12}}", hex)},
          {"json-pointer", "(/([^~/]|~[01])*)*"},
          {"byte", "([a-zA-Z0-9+/]{4})*([a-zA-Z0-9+/]{2}(==|[a-zA-Z0-9+/]=))?"},
          {"binary", ""},
          {"password", ""},
          {"path", ""}};
}

}  // namespace

std::optional<std::string> format_regex(std::string_view name) {
  static const auto formats = make_formats();
  const auto found = formats.find(name);
  if (found == formats.end()) return std::nullopt;
  return found->second;
}

}  // namespace inferometer::enforcer
