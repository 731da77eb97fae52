#include "enforcer/schema/formats.hpp"

#include <fmt/core.h>

#include <map>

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

// A full URI, and a relative one. `letters` are allowed besides those of RFC 3986.
std::pair<std::string, std::string> uris(std::string_view letters, const std::string& ipv6) {
  const std::string plain = fmt::format("([{}a-zA-Z0-9._~!$&'()*+,;=-]|%[0-9a-fA-F]{{2}})", letters);
  const std::string path = fmt::format("({}|[:@])", plain);
  const std::string authority =
      fmt::format(R"(//(({0}|:)*@)?({0}*|\[({2})\])(:\d*)?(/{1}*)*)", plain, path, ipv6);
  const std::string query = fmt::format(R"((\?({0}|[/?])*)?(#({0}|[/?])*)?)", path);
  return {fmt::format("[a-zA-Z][a-zA-Z0-9+.-]*:({0}|/?({1}+(/{1}*)*)?){2}", authority, path, query),
          fmt::format("({0}|/({1}+(/{1}*)*)?|({2}|@)+(/{1}*)*)?{3}", authority, path, plain, query)};
}

// Regexes are no regular language. These have groups three deep, and only ranges that surely run forwards.
std::string regexes() {
  const std::string escape = R"(\\[dDsSwWnrt^$\\.*+?()\[\]{}|/])";
  const std::string range = "a-[a-z]|[a-z]-z|A-[A-Z]|[A-Z]-Z|[01]-[1-9]|[0-9]-9";
  const std::string set =
      fmt::format(R"(\[\^?([^\\\[\]^-]|{0}|{1})([^\\\[\]-]|{0}|{1})*-?\])", escape, range);
  const std::string count =
      R"(([*+?]|\{(\d{1,3},?|\d,[1-9]\d{1,2}|[01],[1-9]|2,[2-9]|3,[3-9]|4,[4-9]|[56],[6-9]|[78],[89])\})\??)";
  std::string regex;
  for (int depth = 0; depth <= 3; ++depth) {
    const std::string group = depth == 0 ? "" : fmt::format(R"(|\((\?:)?{}\))", regex);
    regex = fmt::format(R"(([|^$]|([^\\^$|*+?()\[\]{{}}]|{}|{}{})({})?)*)", escape, set, group, count);
  }
  return regex;
}

std::map<std::string_view, Format> make_formats() {
  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string clock = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
  const std::string ipv4 = fmt::format(R"(({0}\.){{3}}{0})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))");
  // With no "--" as its third and fourth characters, which would have to be valid Punycode.
  const std::string short_label =
      fmt::format("{0}({1}?{0}|{1}{1}{0}|{1}({0}{1}|-{0}){1}{{0,36}}{0})?", "[a-zA-Z0-9]", "[a-zA-Z0-9-]");
  const std::string atom = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+";
  const std::string email = fmt::format(R"({0}(\.{0})*@({1}\.){{1,5}}[a-zA-Z]{{2,24}})", atom, short_label);
  const std::string hostname = fmt::format(R"({0}(\.{0}){{0,5}})", short_label);
  // All the forms of an address would make a URI's automaton ten times as large.
  const std::string short_ipv6 = "(([0-9a-fA-F]{1,4}:){1,2}|:):[0-9a-fA-F]{1,4}";
  const auto [uri, relative] = uris("", short_ipv6);
  const auto [iri, relative_iri] = uris(R"(\u00A0-\uD7FF)", short_ipv6);
  const std::string hex = "[0-9a-fA-F]";
  const std::string pointer = "(/([^~/]|~[01])*)*";
  const std::string variable = R"(\w+(\.\w+)*(:[1-9]\d{0,2}|\*)?)";
  const std::string like_uri = "(?s)[a-zA-Z][a-zA-Z0-9+.-]*:.*";
  const std::string like_uuid = "(?s).{8}-.{4}-.{4}-.{4}-.*";
  const std::string like_email = "(?s).*@.*";
  return {
      {"date", {date(), R"(\d{4}-\d\d-\d\d\n?)"}},
      {"time", {time, R"((?s)\d\d?:\d\d?:\d.*)"}},
      {"date-time", {date() + "T" + time, R"((?s)\d{4}-\d\d-\d\d.\d\d:.*)"}},
      {"duration",
       {fmt::format(R"(P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({0})?|{0}|\d+W))", clock), "(?s)[+-]?P.*"}},
      {"email", {email, like_email}},
      {"idn-email", {email, like_email}},
      {"hostname", {hostname, R"(([\w.-]|[^\x00-\x7F])*\n?)"}},
      {"idn-hostname", {hostname}},
      {"ipv4", {ipv4, R"(\d+(\.\d+){3})"}},
      {"ipv6", {ipv6(ipv4), "[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*"}},
      {"uri", {uri, like_uri}},
      {"uri-reference", {uri + "|" + relative}},
      {"iri", {iri, like_uri}},
      {"iri-reference", {iri + "|" + relative_iri}},
      {"uri-template",
       {fmt::format(R"(([!#$&(-;=?-\[\]_a-z~]|%{1}{{2}}|\{{[+#./;?&]?{0}(,{0})*\}})*)", variable, hex)}},
      {"uuid", {fmt::format("{0}{{8}}(-{0}{{4}}){{3}}-{0}{{12}}", hex), like_uuid}},
      {"uuid4", {fmt::format("{0}{{8}}-{0}{{4}}-4{0}{{3}}-[89abAB]{0}{{3}}-{0}{{12}}", hex), like_uuid}},
      {"json-pointer", {pointer, pointer}},
      {"relative-json-pointer", {fmt::format(R"((0|[1-9]+0?)(#|{}))", pointer), R"((?s)\d.*)"}},
      {"regex", {regexes()}},
      {"byte", {"([a-zA-Z0-9+/]{4})*([a-zA-Z0-9+/]{2}(==|[a-zA-Z0-9+/]=))?"}}};
}

}  // namespace

const Format* find_format(std::string_view name) {
  static const auto formats = make_formats();
  const auto found = formats.find(name);
  return found == formats.end() ? nullptr : &found->second;
}

}  // namespace inferometer::enforcer
