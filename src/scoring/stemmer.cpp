#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "scoring/rouge.hpp"

namespace inferometer::scoring {
namespace {

struct Change {
  std::string_view from, to;
};

constexpr auto exceptions = std::to_array<Change>({{"canning", "canning"},
                                                   {"cannings", "canning"},
                                                   {"dying", "die"},
                                                   {"exceed", "exceed"},
                                                   {"howe", "howe"},
                                                   {"inning", "inning"},
                                                   {"innings", "inning"},
                                                   {"lying", "lie"},
                                                   {"news", "news"},
                                                   {"outing", "outing"},
                                                   {"outings", "outing"},
                                                   {"proceed", "proceed"},
                                                   {"skies", "sky"},
                                                   {"sky", "sky"},
                                                   {"succeed", "succeed"},
                                                   {"tying", "tie"}});

// Steps 2, 3 and 4 of Porter's paper.
constexpr auto double_suffixes = std::to_array<Change>(
    {{"alism", "al"},    {"aliti", "al"},   {"anci", "ance"},   {"ation", "ate"},   {"ational", "ate"},
     {"ator", "ate"},    {"biliti", "ble"}, {"bli", "ble"},     {"eli", "e"},       {"enci", "ence"},
     {"entli", "ent"},   {"fulli", "ful"},  {"fulness", "ful"}, {"iveness", "ive"}, {"iviti", "ive"},
     {"ization", "ize"}, {"izer", "ize"},   {"ousli", "ous"},   {"ousness", "ous"}, {"tional", "tion"}});
constexpr auto lesser_suffixes = std::to_array<Change>({{"alize", "al"},
                                                        {"ative", ""},
                                                        {"ful", ""},
                                                        {"ical", "ic"},
                                                        {"icate", "ic"},
                                                        {"iciti", "ic"},
                                                        {"ness", ""}});
constexpr auto last_suffixes = std::to_array<Change>({{"able"},
                                                      {"al"},
                                                      {"ance"},
                                                      {"ant"},
                                                      {"ate"},
                                                      {"ement"},
                                                      {"ence"},
                                                      {"ent"},
                                                      {"er"},
                                                      {"ible"},
                                                      {"ic"},
                                                      {"ism"},
                                                      {"iti"},
                                                      {"ive"},
                                                      {"ize"},
                                                      {"ment"},
                                                      {"ou"},
                                                      {"ous"}});

// A "v" for each vowel and a "c" for each consonant, of the word without its last `cut` letters.
std::string shape(std::string_view word, std::size_t cut = 0) {
  std::string kinds;
  for (const char letter : word.substr(0, word.size() - cut)) {
    const bool is_vowel = std::string_view{"aeiou"}.find(letter) != std::string_view::npos ||
                          (letter == 'y' && kinds.ends_with('c'));
    kinds += is_vowel ? 'v' : 'c';
  }
  return kinds;
}

// How often a consonant follows a vowel.
std::size_t measure(std::string_view word, std::size_t cut = 0) {
  const std::string kinds = shape(word, cut);
  std::size_t count = 0;
  for (std::size_t at = kinds.find("vc"); at != std::string::npos; at = kinds.find("vc", at + 2)) ++count;
  return count;
}

bool is_short_syllable(std::string_view word) {
  const std::string kinds = shape(word);
  return kinds == "vc" ||
         (kinds.ends_with("cvc") && measure(word) == 1 && (word.back() < 'w' || word.back() > 'y'));
}

void drop(std::string& word, std::size_t letters) { word.resize(word.size() - letters); }

// Only the longest suffix that fits is tried.
void change_suffix(std::string& word, std::span<const Change> changes, std::size_t least_measure) {
  Change longest;
  for (const Change& change : changes) {
    if (word.ends_with(change.from) && change.from.size() > longest.from.size()) longest = change;
  }
  if (measure(word, longest.from.size()) < least_measure) return;
  drop(word, longest.from.size());
  word += longest.to;
}

void drop_plural(std::string& word) {
  if (word.ends_with("sses") || (word.ends_with("ies") && word.size() != 4)) {
    drop(word, 2);
  } else if (word.ends_with('s') && !word.ends_with("ss")) {
    drop(word, 1);
  }
}

void mend_after_tense(std::string& word) {
  const char last = word.back();
  if (word.size() > 1 && word[word.size() - 2] == last && shape(word).ends_with('c')) {
    if (last != 'l' && last != 's' && last != 'z') drop(word, 1);
  } else if (word.ends_with("at") || word.ends_with("bl") || word.ends_with("iz") ||
             is_short_syllable(word)) {
    word += 'e';
  }
}

void drop_tense(std::string& word) {
  if (word.ends_with("ied")) {
    drop(word, word.size() == 4 ? 1 : 2);
  } else if (word.ends_with("eed")) {
    if (measure(word, 3) > 0) drop(word, 1);
  } else if (word.ends_with("ed") || word.ends_with("ing")) {
    const std::size_t ending = word.ends_with("ed") ? 2 : 3;
    if (shape(word, ending).find('v') == std::string::npos) return;
    drop(word, ending);
    mend_after_tense(word);
  }
}

void drop_suffixes(std::string& word) {
  if (word.ends_with("alli") && measure(word, 4) > 0) drop(word, 2);
  if (word.ends_with("logi") && measure(word, 3) > 0) drop(word, 1);
  change_suffix(word, double_suffixes, 1);
  change_suffix(word, lesser_suffixes, 1);
  if (!word.ends_with("sion") && !word.ends_with("tion")) {
    change_suffix(word, last_suffixes, 2);
  } else if (measure(word, 3) > 1) {
    drop(word, 3);
  }
}

}  // namespace

std::string stem(std::string word) {
  const auto* exception = std::ranges::find(exceptions, word, &Change::from);
  if (exception != exceptions.end()) return std::string{exception->to};
  if (word.size() <= 2) return word;
  drop_plural(word);
  drop_tense(word);
  if (word.size() > 2 && word.ends_with('y') && shape(word, 1).ends_with('c')) word.back() = 'i';
  drop_suffixes(word);
  if (word.ends_with('e') && measure(word, 1) > 0 && !is_short_syllable({word.data(), word.size() - 1}))
    drop(word, 1);
  if (word.ends_with("ll") && measure(word, 1) > 1) drop(word, 1);
  return word;
}

}  // namespace inferometer::scoring
