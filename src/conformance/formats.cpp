#include <arpa/inet.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <string>

#include "base/error.hpp"
#include "base/number.hpp"
#include "conformance/regex.hpp"

namespace inferometer::conformance {
namespace {

Regex whole(std::string_view source) { return Regex{source, Regex::Extent::whole_text}; }

bool fits(const Regex& regex, std::string_view text) { return regex.match(text) == Regex::Match::yes; }

int number_at(std::string_view text, std::size_t at, std::size_t digits = 2) {
  return parse_number<int>(text.substr(at, digits)).value_or(0);
}

bool is_date(std::string_view text) {
  static const Regex form = whole("[0-9]{4}-[0-9]{2}-[0-9]{2}");
  return fits(form, text) &&
         (std::chrono::year{number_at(text, 0, 4)} / number_at(text, 5) / number_at(text, 8)).ok();
}

bool is_time(std::string_view text) {
  static const Regex form = whole(
      R"(([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?([Zz]|[+-]([01][0-9]|2[0-3]):[0-5][0-9]))");
  if (!fits(form, text)) return false;
  if (number_at(text, 6) < 60) return true;
  // A leap second ends a day in UTC.
  constexpr int day = 24 * 60;
  const auto minutes_at = [&](std::size_t at) { return number_at(text, at) * 60 + number_at(text, at + 3); };
  int offset = 0;
  if (const std::size_t sign = text.find_first_of("+-"); sign != std::string_view::npos)
    offset = minutes_at(sign + 1) * (text[sign] == '-' ? -1 : 1);
  return (minutes_at(0) - offset + day) % day == day - 1;
}

bool is_date_time(std::string_view text) {
  return text.size() > 11 && is_date(text.substr(0, 10)) && (text[10] == 'T' || text[10] == 't') &&
         is_time(text.substr(11));
}

bool is_duration(std::string_view text) {
  static const Regex form =
      whole("P([0-9]+W|(?=.)([0-9]+Y)?([0-9]+M)?([0-9]+D)?(T(?=.)([0-9]+H)?([0-9]+M)?([0-9]+S)?)?)");
  return fits(form, text);
}

bool is_uuid(std::string_view text) {
  static const Regex form = whole("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}");
  return fits(form, text);
}

template <int Family>
bool is_address(std::string_view text) {
  in6_addr address{};
  return text.find('\0') == std::string_view::npos &&
         inet_pton(Family, std::string{text}.c_str(), &address) == 1;
}

bool is_uuid4(std::string_view text) {
  return is_uuid(text) && text[14] == '4' &&
         std::string_view{"89abAB"}.find(text[19]) != std::string_view::npos;
}

bool is_hostname(std::string_view text) {
  static const Regex form = whole(R"(([a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?)(\.(?1))*\.?)");
  return text.size() <= 253 && fits(form, text);
}

bool is_email(std::string_view text) {
  static const Regex local = whole(R"(([a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+)(\.(?1))*|"([ !#-\[\]-~]|\\[ -~])*")");
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || !fits(local, text.substr(0, at))) return false;
  const std::string_view domain = text.substr(at + 1);
  if (!domain.starts_with('[') || !domain.ends_with(']')) return is_hostname(domain);
  const std::string_view address = domain.substr(1, domain.size() - 2);
  return address.starts_with("IPv6:") ? is_address<AF_INET6>(address.substr(5))
                                      : is_address<AF_INET>(address);
}

bool is_uri(std::string_view text) {
  static const Regex form = whole(
      R"([a-zA-Z][a-zA-Z0-9+.-]*:((?:[a-zA-Z0-9._~:/?@!$&'()*+,;=\[\]-]++|%[0-9a-fA-F]{2})*+)(#(?1))?)");
  return fits(form, text);
}

bool is_uri_reference(std::string_view text) {
  const bool has_scheme = text.find(':') < text.find_first_of("/?#");
  return is_uri(has_scheme ? std::string{text} : "x:" + std::string{text});
}

// Takes any character past ASCII for a letter.
template <FormatTest Test>
bool is_international(std::string_view text) {
  std::string ascii;
  for (const unsigned char byte : text) {
    if (byte < 0x80 || byte >= 0xC0) ascii += byte < 0x80 ? static_cast<char>(byte) : 'x';
  }
  return Test(ascii);
}

bool is_uri_template(std::string_view text) {
  static const Regex form = whole(
      R"((?:[^\x00-\x20"%<>\\^`{|}\x7F]++|(%[0-9a-fA-F]{2})|\{[+#./;?&=,!@|]?(((?:\w|(?1))++)(?:\.(?3))*(?::[1-9][0-9]{0,3}|\*)?)(?:,(?2))*\})*+)");
  return fits(form, text);
}

bool is_json_pointer(std::string_view text) {
  static const Regex form = whole("(?:/(?:[^~/]++|~[01])*+)*+");
  return fits(form, text);
}

bool is_relative_json_pointer(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  return digits > 0 && (digits == 1 || text[0] != '0') &&
         (text.substr(digits) == "#" || is_json_pointer(text.substr(digits)));
}

bool is_regex(std::string_view text) {
  try {
    const Regex compiled{text, Regex::Extent::anywhere};
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_base64(std::string_view text) {
  static const Regex form = whole("[a-zA-Z0-9+/]*+={0,2}");
  return text.size() % 4 == 0 && fits(form, text);
}

}  // namespace

FormatTest format_test(std::string_view format) {
  static const std::map<std::string_view, FormatTest> tests{
      {"date", is_date},
      {"time", is_time},
      {"date-time", is_date_time},
      {"duration", is_duration},
      {"uuid", is_uuid},
      {"uuid4", is_uuid4},
      {"ipv4", is_address<AF_INET>},
      {"ipv6", is_address<AF_INET6>},
      {"hostname", is_hostname},
      {"email", is_email},
      {"idn-hostname", is_international<is_hostname>},
      {"idn-email", is_international<is_email>},
      {"uri", is_uri},
      {"uri-reference", is_uri_reference},
      {"iri", is_international<is_uri>},
      {"iri-reference", is_international<is_uri_reference>},
      {"uri-template", is_uri_template},
      {"json-pointer", is_json_pointer},
      {"relative-json-pointer", is_relative_json_pointer},
      {"regex", is_regex},
      {"byte", is_base64}};
  return tests.contains(format) ? tests.at(format) : nullptr;
}

}  // namespace inferometer::conformance
