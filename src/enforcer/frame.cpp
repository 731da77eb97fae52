#include "enforcer/frame.hpp"

namespace inferometer::enforcer {
namespace {

using Form = Spelling::Form;

Frame with_spelling(Frame frame, Spelling spelling) {
  frame.phase = static_cast<std::uint32_t>(spelling.form) << 8U | spelling.left;
  frame.detail = spelling.code;
  return frame;
}

void add_range(Bytes& bytes, std::size_t first, std::size_t last) {
  if (first == last)
    bytes[first] = true;
  else
    bytes |= ~Bytes{} >> (255 - (last - first)) << first;
}

Bytes bytes_at(std::initializer_list<std::size_t> places) {
  Bytes bytes;
  for (const std::size_t place : places) bytes.set(place);
  return bytes;
}

std::size_t lead_byte(char32_t code) {
  if (code < 0x800) return 0xC0U | code >> 6U;
  return code < 0x10000 ? 0xE0U | code >> 12U : 0xF0U | code >> 18U;
}

}  // namespace

Spelling TextFrame::spelling() const {
  return {static_cast<Form>(frame_.phase >> 8U), static_cast<std::uint8_t>(frame_.phase), frame_.detail};
}

bool TextFrame::is_complete() const {
  return spelling().form == Form::whole && lexeme_.automaton.accepts(frame_.at) && frame_.count >= node_.min;
}

bool TextFrame::can_take(const Edge& edge) const {
  const std::uint64_t more = lexeme_.outlooks[edge.to].characters;
  return more != none && frame_.count + more < node_.max;
}

Frame TextFrame::taking(const Edge& edge, Spelling rest) const {
  Frame next = with_spelling(frame_, rest);
  next.at = edge.to;
  // Counting stops when it no longer matters, so that the same frame, and its mask, come round again.
  if (node_.max != none || next.count < node_.min) ++next.count;
  return next;
}

std::uint32_t TextFrame::bytes_from(std::uint32_t state, std::uint32_t count) const {
  return add_sizes(std::max(lexeme_.outlooks[state].bytes, node_.min - std::min(count, node_.min)),
                   quoted() ? 1 : 0);
}

std::uint32_t TextFrame::bytes_after(Spelling part) const {
  std::uint32_t fewest = none;
  part.each_outcome([&](Range range, std::uint32_t bytes) {
    const bool is_unit = part.form == Form::unit || (part.form == Form::escape && bytes > 1);
    for (const Edge& edge : lexeme_.automaton.edges_from(frame_.at, range.first)) {
      if (edge.first > range.last) break;
      if (lexeme_.verbatim && is_unit &&
          is_plain_ascii({std::max(edge.first, range.first), std::min(edge.last, range.last)}))
        continue;
      if (can_take(edge)) fewest = std::min(fewest, add_sizes(bytes, bytes_from(edge.to, frame_.count + 1)));
    }
  });
  return fewest;
}

std::optional<Frame> TextFrame::after(std::uint8_t byte) const {
  const std::optional<Spelling> next = spelling().after(byte, quoted());
  if (!next) return std::nullopt;
  if (spelling().form == Form::settled) return with_spelling(frame_, *next);
  if (next->form == Form::whole || next->form == Form::utf8) {
    const Range range = next->padded(6U * next->left);
    if (lexeme_.verbatim && spelling().form == Form::unit && is_plain_ascii(range)) return std::nullopt;
    const std::span<const Edge> edges = lexeme_.automaton.edges_from(frame_.at, range.first);
    const bool may_be_overlong = next->form == Form::utf8 && next->code == 0;
    if (!may_be_overlong && !edges.empty() && edges.front().first <= range.first &&
        edges.front().last >= range.last) {
      if (!can_take(edges.front())) return std::nullopt;
      return taking(edges.front(), {next->left == 0 ? Form::whole : Form::settled, next->left});
    }
  }
  if (bytes_after(*next) == none) return std::nullopt;
  return with_spelling(frame_, *next);
}

std::uint32_t TextFrame::bytes_to_finish() const {
  const Spelling part = spelling();
  if (part.form != Form::whole && part.form != Form::settled) return bytes_after(part);
  return add_sizes(part.left, bytes_from(frame_.at, frame_.count));
}

void TextFrame::add_next_bytes(Bytes& bytes) const {
  const Form form = spelling().form;
  if (form == Form::utf8 || form == Form::settled) {
    add_range(bytes, 0x80, 0xBF);
  } else if (form != Form::whole) {
    for (const char byte : std::string_view{"\"\\/nrtu0123456789abcdefABCDEF"})
      bytes.set(static_cast<unsigned char>(byte));
  } else {
    if (quoted()) bytes.set('\\');
    const std::span<const Edge> edges = lexeme_.automaton.edges(frame_.at);
    for (const Edge& edge : edges) {
      if (edge.first < 0x80) add_range(bytes, edge.first, std::min<char32_t>(edge.last, 0x7F));
      if (edge.last < 0x80) continue;
      add_range(bytes, lead_byte(std::max<char32_t>(edge.first, 0x80)), lead_byte(edges.back().last));
      break;
    }
  }
}

Bytes TextFrame::alike_bytes() const {
  // All bytes but those whose meaning differs from the one before, in a JSON string or in UTF-8.
  static const Bytes first_bytes =
      ~bytes_at({0x20, 0x22, 0x23, 0x5C, 0x5D, 0x80, 0xC2, 0xE0, 0xE1, 0xED, 0xEE, 0xF0, 0xF1, 0xF4, 0xF5});
  static const Bytes later_bytes = ~bytes_at({0x80, 0x90, 0xA0, 0xC0});
  const Spelling part = spelling();
  if (part.form == Form::settled) return later_bytes;
  if (part.form != Form::whole && part.form != Form::utf8) return {};
  const bool is_first = part.form == Form::whole;
  const Range range = is_first ? Range{0, last_code} : part.utf8_range();
  Bytes alike = is_first ? first_bytes : later_bytes;
  if (is_first && !quoted() && frame_.parents != none) {  // A byte that ends a number belongs to its parent.
    alike.reset();
    add_range(alike, '1', '9');
  }
  const auto cut_before = [&](char32_t code) {
    if (code < range.first || code > range.last) return;
    if (code < 0x80) {
      alike[code] = false;
    } else {
      const std::size_t byte = is_first ? lead_byte(code) : 0x80U | (code >> 6U * (part.left - 1U) & 0x3FU);
      alike[byte] = alike[byte + 1] = false;
    }
  };
  for (const Edge& edge : lexeme_.automaton.edges_from(frame_.at, range.first)) {
    if (edge.first > range.last) break;
    cut_before(edge.first);
    cut_before(edge.last + 1);
  }
  return alike;
}

PlainRun TextFrame::plain_run() const {
  if (spelling().form != Form::whole) return {};
  const std::uint32_t by_automaton = lexeme_.outlooks[frame_.at].plain;
  if (node_.max == none) return {by_automaton, false, quoted()};
  const std::uint32_t room = node_.max - frame_.count;
  const std::uint32_t length = std::min(by_automaton, room - std::min(room, lexeme_.farthest));
  return {length, quoted() && length == room, quoted()};
}

}  // namespace inferometer::enforcer
